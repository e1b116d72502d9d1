#include "proxy/run/deletion.h"

#include "journal/log/pending.h"
#include "proxy/base/log.h"
#include "proxy/run/children.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/purge.h"
#include "proxy/run/registry.h"
#include "proxy/run/retention.h"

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
        deletion->done(deletion, DELETION_OUTDATED);
        return;
    }
    /* The run is forgotten after a failure too, since the commit may have been made. */
    registry_forget(queue->row.run_id);
    purge_start();
    retention_note_removal(queue->row.run_id);
    if (committed && !queue->row.sealed)
        children_end_for_team(&queue->row);
    if (committed)
        log_run(LOG_INFO, queue->row.run_id, "deleted a run");
    deletion->done(deletion, committed ? DELETION_DONE : DELETION_FAILED);
}

void deletion_start(struct deletion *deletion, const struct run_row *row)
{
    struct write_queue *queue = &deletion->queue;

    if (lease_is_foreign(row->owner) || is_being_deleted(row->key)) {
        deletion->done(deletion, DELETION_OUTDATED);
        return;
    }
    *queue = (struct write_queue){pools_writer(), .row = *row, .committed = *row};
    deletion->waiter.done = deleted;
    LIST_INSERT_HEAD(&committing, deletion, link);
    pending_put(queue, LEAF_DELETED, NULL);
    queue_write(queue, &(struct write){.what = WRITE_DELETE_RUN});
    queue_sync(queue, &deletion->waiter);
}
