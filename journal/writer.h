/* Group commit. Each run queues its writes in a write queue; the writer commits whatever all runs
 * have queued since its last commit, and never waits to fill a batch. A commit is bounded: runs
 * that do not fit go in the next, oldest first, and a run with a decision of the defence goes
 * before them all. Everything here is called on the thread that owns the runs. */
#ifndef CORDON_JOURNAL_WRITER_H
#define CORDON_JOURNAL_WRITER_H

#include "journal/workers.h"

struct writer;
struct pending;

/* Embedded in whatever waits for a commit. */
struct waiter {
    void (*done)(struct waiter *waiter, bool committed);
    bool after_break; /* The rest is the writer's own. */
    STAILQ_ENTRY(waiter) link;
};

struct write_queue {
    struct writer *writer;
    struct run_row row;       /* With everything queued so far. */
    struct run_row committed; /* What is on disk, and so may be shown. */
    /* A write was lost, so memory is ahead of the disk for good. Nothing more is written. */
    bool broken;
    bool conflict; /* It broke because its name was taken, or another writer moved the run. */
    /* Optional. Told of each change before its waiters are: NULL for one that was lost. */
    void (*on_commit)(struct write_queue *queue, const struct change *change, const char *why_lost);
    /* Optional. Shown a change that may be committed next, so that it can queue what has to commit
     * with it. It has been shown the writes before `cursor` already. */
    void (*before_commit)(struct write_queue *queue, const struct change *change, size_t cursor);
    struct pending *queued;
    struct pending *committing;
    STAILQ_HEAD(, waiter) crowd; /* Those that wait for room. */
};

/* Borrows a pool of one thread in STORE_WRITE mode. NULL when memory runs out. */
struct writer *writer_new(struct workers *workers);
void writer_free(struct writer *writer); /* Accepts NULL. */
/* Borrows a second such pool, for a store that takes two commits at once. Other runs use it while a
 * commit is slow, and an urgent run whenever one is under way. */
void writer_add_lane(struct writer *writer, struct workers *workers);
/* The function is called after each commit that makes a run, or changes or deletes a sealed one. */
void writer_observe(struct writer *writer, void (*on_made_or_sealed)(void));
/* Starts the commits that are due, unless waiters are being called. The writes that one run queues
 * between two calls commit together, and so do those of a sealed run and its successor. */
void writer_flush(struct writer *writer);
/* How soon a flush is due if nothing else happens, or -1 for never. */
int writer_wait_ms(const struct writer *writer);
bool writer_busy(const struct writer *writer);

/* None of these fails. When memory runs out the queue breaks, and its waiters hear of that. */
void queue_write(struct write_queue *queue, const struct write *write);
/* Takes the buffer's contents as the fact's value, and frees the buffer. */
void queue_put(struct write_queue *queue, struct fact_key key, struct buf *value);
void queue_erase(struct write_queue *queue, struct fact_key key);
/* Puts what the run has queued ahead of all ordinary runs. */
void queue_hurry(struct write_queue *queue);
/* Whether the run has a commit's worth on its way to the disk, or others already wait for room. A
 * full queue still takes writes. Whatever an agent can cause should wait, so that a cut need not.
 */
bool queue_is_full(const struct write_queue *queue);
/* Calls the waiter once the queue is not full, in order. It must keep the queue from being freed.
 */
void queue_await_room(struct write_queue *queue, struct waiter *waiter);
/* Gives up whatever is queued: for an owner that cannot finish a change that it began. */
void queue_break(struct write_queue *queue);
/* Breaks it, and has the waiters of a commit under way hear of a failure, however that ends: for
 * an owner that may no longer act on the run. */
void queue_abandon(struct write_queue *queue);
/* Calls the waiter when all that is queued so far is committed or lost: at once, if nothing is
 * queued. Waiters are called in order. */
void queue_sync(struct write_queue *queue, struct waiter *waiter);
/* A busy queue must not be freed. */
bool queue_busy(const struct write_queue *queue);

#endif
