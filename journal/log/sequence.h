/* Which leaves the log is due, a bounded step at a time. */
#ifndef CORDON_JOURNAL_LOG_SEQUENCE_H
#define CORDON_JOURNAL_LOG_SEQUENCE_H

#include "journal/log/batch.h"

enum {
    STEP_MOST_WANTED = 32
};

/* A size of a run that is to have a leaf. Nothing is added if the run is gone or damaged. */
struct wanted_leaf {
    char run_id[RUN_NAME_MAX + 1];
    int64_t entries;
};

/* A pass goes over the store's runs, and gives a leaf to each that has grown or has none. */
struct log_pass {
    bool under_way;
    int64_t after; /* The key of the last run that it has seen. */
};

/* Starts zeroed, but for what the caller asks of it. */
struct log_step {
    struct wanted_leaf wanted[STEP_MOST_WANTED];
    size_t wanted_count;
    struct log_pass pass; /* Moved on. The caller keeps it only if the batch commits. */
    bool caught_up;       /* The batch has all the pending leaves, and so all those wanted. */
    struct log_batch batch;
};

/* Draws up the step's batch, which the caller commits and frees. It only reads the store. */
MUST_USE bool sequence_step(struct log_step *step, struct store *store, struct fault *fault);
/* Commits steps until no leaf is pending, and for `with_pass` until a whole pass is done. */
MUST_USE bool sequence_all(struct store *store, bool with_pass, struct fault *fault);

#endif
