/* GET R/exposures: who was exposed as of one entry, and by which path. */
#include "proxy/api/handlers.h"
#include "proxy/api/long_job.h"
#include "proxy/flow/exposure_history.h"

#include <inttypes.h>

struct inquiry {
    struct call *call;
    struct job job;
    int64_t seq;
};

static void read_exposures(struct job *job, struct store *store)
{
    const struct inquiry *inquiry = CONTAINER_OF(job, struct inquiry, job);
    struct run_row row;

    if (!store_find_run(store, inquiry->call->path.parameters[0], &row, &job->fault))
        return;
    if (inquiry->seq >= row.entries)
        fault_set(&job->fault, FAULT_BAD_RANGE, "seq must be from 0 to %" PRId64, row.entries - 1);
    else
        (void)!exposure_history_write(store, &row, inquiry->seq, &inquiry->call->answer,
                                      &job->fault);
}

static void finish(struct job *job)
{
    const struct inquiry *inquiry = CONTAINER_OF(job, struct inquiry, job);

    if (job->fault.kind != FAULT_NONE)
        problem_of_fault(&inquiry->call->problem, &job->fault);
    call_reply(inquiry->call, 200);
}

/* It reads a row for each later restart that ended an exposure, and those may be many. */
void list_exposures(struct call *call)
{
    const int64_t seq = request_count(call->request, "seq", EXPOSURES_AT_END, &call->problem);
    struct inquiry *inquiry;

    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
    } else if ((inquiry = call_keep(call, sizeof *inquiry, NULL)) != NULL) {
        *inquiry = (struct inquiry){call, {.work = read_exposures, .done = finish}, seq};
        long_job_submit(call, &inquiry->job);
    }
}
