/* GET R/timeline and GET R/timeline/{seq} */
#include "proxy/console/timeline.h"
#include "proxy/api/handlers.h"
#include "proxy/api/long_job.h"
#include "proxy/api/paging.h"
#include "proxy/base/text.h"
#include "proxy/content/queue.h"
#include "proxy/run/pools.h"

struct reading {
    struct call *call;
    struct waiter waiter;
    struct job job;
    struct timeline_query query;
    struct buf agent, search; /* Copies for the worker, since the request may go first. */
};

static void clean_up(struct call *call)
{
    struct reading *reading = call->state;

    buf_free(&reading->agent);
    buf_free(&reading->search);
}

static void read_timeline(struct job *job, struct store *store)
{
    const struct reading *reading = CONTAINER_OF(job, struct reading, job);
    struct call *call = reading->call;
    struct run_row row;

    if (store_find_run(store, call->path.parameters[0], &row, &job->fault))
        timeline_write(store, &row, &reading->query, &call->answer, &call->problem, &job->fault);
}

static void answer(struct job *job)
{
    call_reply_read(CONTAINER_OF(job, struct reading, job)->call, &job->fault);
}

/* A filter reads far more entries than it gives, so it must not hold up the quick pool. */
static void submit(struct waiter *waiter, bool ok)
{
    struct reading *reading = CONTAINER_OF(waiter, struct reading, waiter);
    const struct timeline_query *query = &reading->query;

    (void)ok;
    if (query->search != NULL || query->agent != NULL || query->filter != FILTER_NONE)
        long_job_submit(reading->call, &reading->job);
    else
        pools_submit(POOL_QUICK, &reading->job);
}

/* NULL for a parameter that is absent or empty. */
static const char *copy_parameter(struct call *call, const char *name, struct buf *copy)
{
    const char *given = request_parameter(call->request, name);

    if (given != NULL && *given != '\0')
        buf_add_text(copy, given);
    if (copy->failed)
        problem_no_memory(&call->problem);
    return copy->data;
}

static void start(struct call *call, struct timeline_query query)
{
    struct reading *reading = call_keep(call, sizeof *reading, clean_up);

    if (reading == NULL)
        return;
    *reading = (struct reading){call, .waiter.done = submit,
                                .job = {.work = read_timeline, .done = answer}};
    query.agent = copy_parameter(call, "agent", &reading->agent);
    query.search = copy_parameter(call, "search", &reading->search);
    query.may_see_content = call->role != ROLE_AUDITOR;
    reading->query = query;
    if (call->problem.kind != PROBLEM_NONE)
        call_fail(call);
    else if (query.search != NULL || query.is_single)
        content_await(&reading->waiter);
    else
        submit(&reading->waiter, true);
}

static enum timeline_filter read_filter(struct call *call)
{
    const char *given = request_parameter(call->request, "kind");
    const int found = given != NULL ? vocabulary_find(timeline_filter_names, given) : FILTER_NONE;

    if (found >= 0)
        return (enum timeline_filter)found;
    problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                "kind must be message, stopped, tool or defence");
    return FILTER_NONE;
}

void list_timeline(struct call *call)
{
    struct timeline_query query = {.from = paging_after(call) + 1};

    query.to = request_count(call->request, "before", INT64_MAX, &call->problem);
    query.is_backward = query.to != INT64_MAX && request_parameter(call->request, "after") == NULL;
    query.limit = paging_limit(call);
    query.filter = read_filter(call);
    start(call, query);
}

void show_timeline_item(struct call *call)
{
    int64_t seq = 0;

    if (!text_to_count(call->path.parameters[1], &seq))
        problem_set(&call->problem, PROBLEM_NOT_FOUND, "this run has no entry \"%s\"",
                    call->path.parameters[1]);
    start(call, (struct timeline_query){.from = seq, .to = seq + 1, .limit = 1, .is_single = true});
}
