#include "journal/writer.h"

#include "journal/commits.h"

#include <stdlib.h>

struct pending {
    struct change change;
    struct ledger *ledger;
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

static void settle(struct pending *pending, const char *why_lost)
{
    struct ledger *ledger = pending->ledger;
    struct waiter *waiter;

    if (ledger->settled != NULL)
        ledger->settled(ledger, why_lost == NULL ? &pending->change : NULL, why_lost);
    /* The last waiter may free the ledger. */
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
        struct ledger *ledger = pending->ledger;
        const char *why_lost = failure;

        STAILQ_REMOVE_HEAD(&writer->committing, link);
        ledger->committing = NULL;
        if (why_lost == NULL && pending->change.conflict) {
            ledger->conflict = true;
            why_lost = "the stored run has been changed by another writer";
        }
        if (why_lost != NULL) {
            ledger->broken = true;
        } else {
            ledger->committed = pending->change.row;
            ledger->row.key = ledger->committed.key;
        }
        settle(pending, why_lost);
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

    while (pending != NULL && !pending->ledger->broken)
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
    /* Waiters of a broken ledger may queue more, so those settle before the batch is drawn up. */
    while ((pending = first_broken(writer)) != NULL) {
        STAILQ_REMOVE(&writer->queued, pending, pending, link);
        pending->ledger->queued = NULL;
        settle(pending, "an earlier write was lost");
    }
    STAILQ_CONCAT(&writer->committing, &writer->queued);
    for (pending = STAILQ_FIRST(&writer->committing); pending != NULL;
         pending = STAILQ_NEXT(pending, link)) {
        struct ledger *ledger = pending->ledger;

        ledger->queued = NULL;
        ledger->committing = pending;
        pending->change.row = ledger->row;
        pending->change.base_entries = ledger->committed.entries;
        pending->change.base_head = ledger->committed.head;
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

void ledger_write(struct ledger *ledger, const struct write *write)
{
    if (ledger->broken)
        return;
    if (ledger->queued == NULL) {
        if ((ledger->queued = calloc(1, sizeof *ledger->queued)) == NULL) {
            ledger_break(ledger);
            return;
        }
        ledger->queued->ledger = ledger;
        STAILQ_INIT(&ledger->queued->waiters);
        STAILQ_INSERT_TAIL(&ledger->writer->queued, ledger->queued, link);
    }
    change_add(&ledger->queued->change, write);
    if (ledger->queued->change.writes.failed)
        ledger_break(ledger);
}

void ledger_put(struct ledger *ledger, struct fact_key key, struct buf *value)
{
    if (value->failed)
        ledger_break(ledger);
    ledger_write(ledger,
                 &(struct write){.what = WRITE_FACT, .fact = {key, value->data, value->len}});
    buf_free(value);
}

void ledger_erase(struct ledger *ledger, struct fact_key key)
{
    ledger_write(ledger, &(struct write){.what = WRITE_ERASE, .fact.key = key});
}

void ledger_break(struct ledger *ledger)
{
    ledger->broken = true;
}

void ledger_abandon(struct ledger *ledger)
{
    struct waiter *waiter;

    ledger_break(ledger);
    if (ledger->committing == NULL)
        return;
    STAILQ_FOREACH (waiter, &ledger->committing->waiters, link)
        waiter->after_break = true;
}

void ledger_sync(struct ledger *ledger, struct waiter *waiter)
{
    struct pending *last = ledger->queued != NULL ? ledger->queued : ledger->committing;

    /* A commit under way may succeed although a later write was lost: that is no success here. */
    waiter->after_break = ledger->broken;
    if (last != NULL)
        STAILQ_INSERT_TAIL(&last->waiters, waiter, link);
    else
        waiter->done(waiter, !ledger->broken);
}

bool ledger_busy(const struct ledger *ledger)
{
    return ledger->queued != NULL || ledger->committing != NULL;
}
