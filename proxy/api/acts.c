/* GET R/acts */
#include "proxy/api/handlers.h"
#include "proxy/api/long_job.h"
#include "proxy/console/act_list.h"
#include "proxy/run/pools.h"

enum {
    DEFAULT_LIMIT = 20,
    MOST_ACTS = 100,
};

struct listing {
    struct call *call;
    struct job job;
    struct act_page page;
    bool is_written;
};

static void read_acts(struct job *job, struct store *store)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, job);
    struct run_row row;

    if (store_find_run(store, listing->call->path.parameters[0], &row, &job->fault))
        listing->is_written =
            acts_write_page(store, &row, listing->page, &listing->call->answer, &job->fault);
}

/* A search of entries must not hold up the quick pool, which loads the run for a cut. */
static void finish(struct job *job)
{
    struct listing *listing = CONTAINER_OF(job, struct listing, job);
    struct call *call = listing->call;

    if (job->fault.kind == FAULT_NONE && !listing->is_written && !listing->page.may_search) {
        listing->page.may_search = true;
        long_job_submit(call, job);
        return;
    }
    call_reply_read(call, &job->fault);
}

void list_acts(struct call *call)
{
    const int64_t limit = request_count(call->request, "limit", DEFAULT_LIMIT, &call->problem);
    const struct act_page page = {
        .after = request_count(call->request, "after", 0, &call->problem),
        .before = request_count(call->request, "before", INT64_MAX, &call->problem),
        .limit = limit < MOST_ACTS ? limit : MOST_ACTS,
    };
    struct listing *listing;

    if (limit == 0)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "limit must be 1 or more");
    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
    } else if ((listing = call_keep(call, sizeof *listing, NULL)) != NULL) {
        *listing = (struct listing){call, {.work = read_acts, .done = finish}, .page = page};
        pools_submit(POOL_QUICK, &listing->job);
    }
}
