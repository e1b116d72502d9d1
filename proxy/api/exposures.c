/* GET R/exposures: who was exposed as of one entry, and by which path. */
#include "proxy/api/handlers.h"
#include "proxy/api/long_job.h"
#include "proxy/flow/exposure_history.h"
#include "proxy/run/pools.h"

#include <inttypes.h>

/* The answer takes a read for each restart that ended an exposure, and for each later run. Those
 * are seldom many, so the quick pool tries first. */
enum {
    QUICK_READS = 256
};

struct inquiry {
    struct call *call;
    struct job job;
    int64_t seq;
    bool is_long; /* The job is in the pool of exports, or has to go there. */
};

static void read_exposures(struct job *job, struct store *store)
{
    struct inquiry *inquiry = CONTAINER_OF(job, struct inquiry, job);
    struct run_row row;

    if (!store_find_run(store, inquiry->call->path.parameters[0], &row, &job->fault))
        return;
    if (inquiry->seq >= row.entries)
        fault_set(&job->fault, FAULT_BAD_RANGE, "seq must be from 0 to %" PRId64, row.entries - 1);
    else
        inquiry->is_long = !exposure_history_write(store, &row, inquiry->seq,
                                                   inquiry->is_long ? INT64_MAX : QUICK_READS,
                                                   &inquiry->call->answer, &job->fault);
}

static void finish(struct job *job)
{
    const struct inquiry *inquiry = CONTAINER_OF(job, struct inquiry, job);

    if (job->fault.kind == FAULT_NONE && inquiry->is_long)
        long_job_submit(inquiry->call, job);
    else
        call_reply_read(inquiry->call, &job->fault);
}

void list_exposures(struct call *call)
{
    const int64_t seq = request_count(call->request, "seq", EXPOSURES_AT_END, &call->problem);
    struct inquiry *inquiry;

    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
    } else if ((inquiry = call_keep(call, sizeof *inquiry, NULL)) != NULL) {
        *inquiry = (struct inquiry){call, {.work = read_exposures, .done = finish}, .seq = seq};
        pools_submit(POOL_QUICK, &inquiry->job);
    }
}
