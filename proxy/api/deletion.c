/* DELETE R. A sealed run is not loaded, so that a long one goes as quickly as any. An open run
 * goes only if it is damaged, since then it can never be sealed. */
#include "journal/log/pending.h"
#include "proxy/api/handlers.h"
#include "proxy/base/log.h"
#include "proxy/run/children.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/purge.h"
#include "proxy/run/registry.h"

struct deletion {
    struct call *call;
    struct job job;
    struct write_queue queue;
    struct waiter waiter;
    struct run_waiter loading;
    int64_t damaged; /* The key of a run that would not load, or 0. */
    LIST_ENTRY(deletion) link;
};

/* PostgreSQL would let two deletions of one run both succeed, if they shared a commit. */
static LIST_HEAD(, deletion) committing;

static bool is_being_deleted(int64_t key)
{
    const struct deletion *deletion = LIST_FIRST(&committing);

    while (deletion != NULL && deletion->queue.row.key != key)
        deletion = LIST_NEXT(deletion, link);
    return deletion != NULL;
}

static void deleted(struct waiter *waiter, bool committed)
{
    struct deletion *deletion = CONTAINER_OF(waiter, struct deletion, waiter);
    const struct write_queue *queue = &deletion->queue;

    LIST_REMOVE(deletion, link);
    if (queue->conflict) {
        call_repeat(deletion->call);
        return;
    }
    /* The run is forgotten after a failure too, since the commit may have been made. */
    registry_forget(queue->row.run_id);
    purge_start();
    if (committed && deletion->damaged == queue->row.key)
        children_end_for_team(&queue->row); /* It was never sealed. */
    if (committed)
        log_run(LOG_INFO, queue->row.run_id, "deleted a run");
    else
        problem_set(&deletion->call->problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the deletion could not be written: try again");
    call_reply(deletion->call, 204);
}

static void find(struct job *job, struct store *store)
{
    struct deletion *deletion = CONTAINER_OF(job, struct deletion, job);

    (void)!store_find_run(store, deletion->call->path.parameters[0], &deletion->queue.row,
                          &job->fault);
}

static void loaded(struct run_waiter *waiter, struct run *run, const struct fault *fault)
{
    struct deletion *deletion = CONTAINER_OF(waiter, struct deletion, loading);
    struct call *call = deletion->call;

    if (run != NULL) {
        problem_set(&call->problem, PROBLEM_RUN_NOT_SEALED,
                    "run %s is open: seal it, and export it, before you delete it", run_id(run));
        call_fail(call);
    } else if (fault->kind == FAULT_DAMAGED) {
        deletion->damaged = deletion->queue.row.key;
        pools_submit(POOL_QUICK, &deletion->job); /* The attempt may have changed its epoch. */
    } else if (fault->kind == FAULT_ELSEWHERE) {
        call_repeat(call);
    } else {
        problem_of_fault(&call->problem, fault);
        call_fail(call);
    }
}

static void found(struct job *job)
{
    struct deletion *deletion = CONTAINER_OF(job, struct deletion, job);
    struct write_queue *queue = &deletion->queue;
    struct call *call = deletion->call;

    if (job->fault.kind != FAULT_NONE) {
        problem_of_fault(&call->problem, &job->fault);
        call_fail(call);
    } else if (lease_is_foreign(queue->row.owner) || is_being_deleted(queue->row.key)) {
        call_repeat(call);
    } else if (!queue->row.sealed && queue->row.key != deletion->damaged) {
        deletion->loading.done = loaded;
        registry_load(&queue->row, &deletion->loading);
    } else {
        queue->writer = pools_writer();
        queue->committed = queue->row;
        deletion->waiter.done = deleted;
        LIST_INSERT_HEAD(&committing, deletion, link);
        pending_put(queue, LEAF_DELETED, NULL);
        queue_write(queue, &(struct write){.what = WRITE_DELETE_RUN});
        queue_sync(queue, &deletion->waiter);
    }
}

void delete_run(struct call *call)
{
    struct deletion *deletion = call_keep(call, sizeof *deletion, NULL);

    if (deletion == NULL)
        return;
    deletion->call = call;
    deletion->job = (struct job){.work = find, .done = found};
    pools_submit(POOL_QUICK, &deletion->job);
}
