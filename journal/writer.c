#include "journal/writer.h"

#include "journal/commits.h"

#include <stdlib.h>

struct pending {
    struct change change;
    struct write_queue *queue;
    STAILQ_HEAD(, waiter) waiters;
    STAILQ_ENTRY(pending) link;
};

STAILQ_HEAD(batch, pending);

struct writer {
    struct workers *workers;
    struct job job;
    struct batch queued;
    struct batch committing;
    struct change *changes; /* Those of `committing`, as the store takes them. */
    bool under_way;         /* From the start of a flush until its last waiter has been called. */
};

static void notify_waiters(struct pending *pending, const char *why_lost)
{
    struct write_queue *queue = pending->queue;
    struct waiter *waiter;

    if (queue->on_commit != NULL)
        queue->on_commit(queue, why_lost == NULL ? &pending->change : NULL, why_lost);
    /* The last waiter may free the queue. */
    while ((waiter = STAILQ_FIRST(&pending->waiters)) != NULL) {
        STAILQ_REMOVE_HEAD(&pending->waiters, link);
        waiter->done(waiter, why_lost == NULL && !waiter->after_break);
    }
    buf_free(&pending->change.writes);
    free(pending);
}

static void commit(struct job *job, struct store *store)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);

    if (!store_commit(store, writer->changes, &job->fault))
        fault_set(&job->fault, FAULT_UNAVAILABLE, "the commit failed");
}

static void committed(struct job *job)
{
    struct writer *writer = CONTAINER_OF(job, struct writer, job);
    const char *failure = job->fault.kind != FAULT_NONE ? job->fault.detail : NULL;
    struct pending *pending;

    commits_end(writer->changes, failure != NULL);
    while ((pending = STAILQ_FIRST(&writer->committing)) != NULL) {
        struct write_queue *queue = pending->queue;
        const char *why_lost = failure;

        STAILQ_REMOVE_HEAD(&writer->committing, link);
        queue->committing = NULL;
        if (why_lost == NULL && pending->change.conflict) {
            queue->conflict = true;
            why_lost = "the stored run has been changed by another writer";
        }
        if (why_lost != NULL) {
            queue->broken = true;
        } else {
            queue->committed = pending->change.row;
            queue->row.key = queue->committed.key;
        }
        notify_waiters(pending, why_lost);
    }
    writer->under_way = false;
}

struct writer *writer_new(struct workers *workers)
{
    struct writer *writer = calloc(1, sizeof *writer);

    if (writer == NULL)
        return NULL;
    writer->workers = workers;
    writer->job = (struct job){.work = commit, .done = committed};
    STAILQ_INIT(&writer->queued);
    STAILQ_INIT(&writer->committing);
    return writer;
}

void writer_free(struct writer *writer)
{
    free(writer);
}

static struct pending *first_broken(const struct writer *writer)
{
    struct pending *pending = STAILQ_FIRST(&writer->queued);

    while (pending != NULL && !pending->queue->broken)
        pending = STAILQ_NEXT(pending, link);
    return pending;
}

void writer_flush(struct writer *writer)
{
    struct change **last = &writer->changes;
    struct pending *pending;

    if (writer->under_way)
        return;
    writer->under_way = true;
    /* Waiters of a broken queue may queue more, so they are told before the batch is drawn up. */
    while ((pending = first_broken(writer)) != NULL) {
        STAILQ_REMOVE(&writer->queued, pending, pending, link);
        pending->queue->queued = NULL;
        notify_waiters(pending, "an earlier write was lost");
    }
    STAILQ_CONCAT(&writer->committing, &writer->queued);
    for (pending = STAILQ_FIRST(&writer->committing); pending != NULL;
         pending = STAILQ_NEXT(pending, link)) {
        struct write_queue *queue = pending->queue;

        queue->queued = NULL;
        queue->committing = pending;
        pending->change.row = queue->row;
        pending->change.base_entries = queue->committed.entries;
        pending->change.base_head = queue->committed.head;
        *last = &pending->change;
        last = &pending->change.next;
    }
    writer->under_way = !STAILQ_EMPTY(&writer->committing);
    if (writer->under_way) {
        commits_begin();
        workers_submit(writer->workers, &writer->job);
    }
}

bool writer_busy(const struct writer *writer)
{
    return !STAILQ_EMPTY(&writer->queued) || !STAILQ_EMPTY(&writer->committing);
}

void queue_write(struct write_queue *queue, const struct write *write)
{
    if (queue->broken)
        return;
    if (queue->queued == NULL) {
        if ((queue->queued = calloc(1, sizeof *queue->queued)) == NULL) {
            queue_break(queue);
            return;
        }
        queue->queued->queue = queue;
        STAILQ_INIT(&queue->queued->waiters);
        STAILQ_INSERT_TAIL(&queue->writer->queued, queue->queued, link);
    }
    change_add(&queue->queued->change, write);
    if (queue->queued->change.writes.failed)
        queue_break(queue);
}

void queue_put(struct write_queue *queue, struct fact_key key, struct buf *value)
{
    if (value->failed)
        queue_break(queue);
    queue_write(queue, &(struct write){.what = WRITE_FACT, .fact = {key, value->data, value->len}});
    buf_free(value);
}

void queue_erase(struct write_queue *queue, struct fact_key key)
{
    queue_write(queue, &(struct write){.what = WRITE_ERASE, .fact.key = key});
}

void queue_break(struct write_queue *queue)
{
    queue->broken = true;
}

void queue_abandon(struct write_queue *queue)
{
    struct waiter *waiter;

    queue_break(queue);
    if (queue->committing == NULL)
        return;
    STAILQ_FOREACH (waiter, &queue->committing->waiters, link)
        waiter->after_break = true;
}

void queue_sync(struct write_queue *queue, struct waiter *waiter)
{
    struct pending *last = queue->queued != NULL ? queue->queued : queue->committing;

    /* A commit under way may succeed although a later write was lost: that is no success here. */
    waiter->after_break = queue->broken;
    if (last != NULL)
        STAILQ_INSERT_TAIL(&last->waiters, waiter, link);
    else
        waiter->done(waiter, !queue->broken);
}

bool queue_busy(const struct write_queue *queue)
{
    return queue->queued != NULL || queue->committing != NULL;
}
