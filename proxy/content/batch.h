/* One small commit of a run's kept content, as a worker draws it up. */
#ifndef CORDON_PROXY_CONTENT_BATCH_H
#define CORDON_PROXY_CONTENT_BATCH_H

#include "journal/writer.h"
#include "proxy/content/vault.h"

enum {
    BATCH_TASKS = 128
};

/* All that changes with a commit, so that one which fails can be drawn up again. */
struct progress {
    struct kept_piece piece;
    bool begun, finished;
    bool missed;
    int64_t chunks; /* How many are written. */
};

struct task {
    enum task_kind {
        TASK_KEEP,
        TASK_KEEP_WAITED, /* Its bytes are those of a waiting message with the piece's digest. */
        TASK_COUNT,       /* It only adds to the count of pieces that were not kept. */
        TASK_ERASE,       /* It destroys the key. */
        TASK_SWEEP,       /* It erases some of what has expired, or has lost its key. */
        TASK_WAIT,
    } kind;
    int64_t run;
    int64_t predecessor; /* Where else a waiting message may have been kept, or 0. */
    int64_t missed;      /* Of TASK_COUNT. */
    struct buf bytes;
    struct progress progress;

    /* The rest belongs to queue.c. */
    char run_id[RUN_NAME_MAX + 1];
    size_t charge;
    const char *borrowed; /* The bytes, until they are copied. */
    struct waiter *waiter;
    struct waiter journal;
    bool journaled;
    TAILQ_ENTRY(task) link;
    STAILQ_ENTRY(task) loan_link;
};

/* The caller zeroes it, and lists tasks of one run in order. */
struct content_batch {
    struct task *tasks[BATCH_TASKS];
    size_t count;

    struct progress progress[BATCH_TASKS]; /* Of each task, should the commit be made. */
    struct vault vault;
    struct change change;
    struct buf ledger;
    struct fault warning; /* Why a piece was not kept. */
};

MUST_USE bool batch_draw_up(struct content_batch *batch, struct store *store, struct fault *fault);
/* Sets the change's `conflict` if the ledger has moved on meanwhile, or the run is deleted. */
MUST_USE bool batch_commit(struct content_batch *batch, struct store *store, struct fault *fault);
void batch_free(struct content_batch *batch);

#endif
