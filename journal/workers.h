/* Threads that use the store, so that the thread which owns the runs never waits for the disk. */
#ifndef CORDON_JOURNAL_WORKERS_H
#define CORDON_JOURNAL_WORKERS_H

#include "journal/store/store.h"

#include <sys/queue.h>

/* Embedded in its owner, which must leave it, and all that `work` uses, alone until `done`. */
struct job {
    void (*work)(struct job *job, struct store *store); /* On a worker's thread. */
    void (*done)(struct job *job);                      /* In workers_collect. May free the job. */
    struct fault fault;                                 /* Cleared when the job is submitted. */
    /* The owner may set this at any time. `work` is then skipped, or its reading fails. */
    atomic_bool cancelled;
    STAILQ_ENTRY(job) link;
};

struct workers;

struct workers_plan {
    const char *place; /* As store_open takes it. */
    enum store_mode mode;
    unsigned threads;
    int niceness; /* Above 0 for long jobs, which should yield the processor to messages. */
};

/* Each thread gets a connection of its own. NULL on failure. */
MUST_USE struct workers *workers_start(struct workers_plan plan, struct fault *fault);
/* Accepts NULL. No job may be unfinished. */
void workers_stop(struct workers *workers);

void workers_submit(struct workers *workers, struct job *job);
/* Readable when there are jobs to collect. */
int workers_fd(const struct workers *workers);
void workers_collect(struct workers *workers);
/* True while a job has not been collected. */
bool workers_busy(const struct workers *workers);

#endif
