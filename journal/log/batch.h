/* The leaves for one commit to the log. A batch is drawn up on any connection and committed on one
 * that writes. The commit is a conflict if the log has moved since log_batch_open, so whatever was
 * read in between counts only if it was still true of the log. */
#ifndef CORDON_JOURNAL_LOG_BATCH_H
#define CORDON_JOURNAL_LOG_BATCH_H

#include "journal/log/logged_run.h"
#include "journal/log/tree.h"

struct batch_run {
    struct logged_run logged;
    int64_t key; /* Its key in the store, if a pending leaf in this batch has given it, or 0. */
    bool changed;
    bool superseded; /* A later run of this batch has its id. */
    struct batch_run *next;
};

/* Starts zeroed. */
struct log_batch {
    struct tree_head base, head; /* As it was read, and as it will be. */
    struct merkle_log tree;
    struct batch_run *runs; /* The latest first. */
    struct change change;
};

/* If the store has no log, the batch begins one under a new origin. */
MUST_USE bool log_batch_open(struct log_batch *batch, struct store *store, struct fault *fault);
void log_batch_free(struct log_batch *batch); /* Leaves it zeroed. */

/* The latest run of this id, as the batch has left it. NULL on failure. */
struct batch_run *log_batch_find(struct log_batch *batch, struct store *store, const char *run_id,
                                 struct fault *fault);
/* Begins the next use of a run's id, with a new salt. It needs a first leaf. NULL on failure. */
struct batch_run *log_batch_begin_run(struct log_batch *batch, struct batch_run *previous,
                                      const char *origin, struct fault *fault);
/* Whether the run has a leaf of this size from while it was open. */
MUST_USE bool log_batch_has_place(const struct log_batch *batch, struct store *store,
                                  const struct batch_run *run, int64_t entries, bool *out,
                                  struct fault *fault);
/* Gives the leaf the run's id and use. */
MUST_USE bool log_batch_append(struct log_batch *batch, struct store *store, struct batch_run *run,
                               struct leaf leaf, struct fault *fault);

bool log_batch_is_empty(const struct log_batch *batch);
/* Sets `change.conflict` if another has moved the log. */
MUST_USE bool log_batch_commit(struct log_batch *batch, struct store *store, struct fault *fault);

#endif
