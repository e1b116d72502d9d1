/* checkpoint.tlog-proof: the proof that the log has a leaf for one size of a run. */
#ifndef CORDON_JOURNAL_LOG_RUN_PROOF_H
#define CORDON_JOURNAL_LOG_RUN_PROOF_H

#include "journal/log/logged_run.h"
#include "verifier/evidence/tlog_proof.h"

struct run_leaf {
    int64_t index; /* Or NO_LEAF. */
    bool belies;   /* There is a leaf for this id and size, but it commits to something else. */
    struct leaf leaf;
    struct digest salt;
};

/* Finds the leaf that commits to the run's first `entries` entries, of which it must have so many.
 * For the whole of a sealed run, only the leaf of its seal will do. */
MUST_USE bool run_leaf_find(struct store *store, const struct run_row *row, int64_t entries,
                            struct run_leaf *out, struct fault *fault);
/* Proves the leaf against the checkpoint that cosigned_checkpoint gives. */
MUST_USE bool run_proof_write(struct store *store, const struct run_leaf *leaf, int64_t agreed,
                              const struct key *key, struct buf *out, struct fault *fault);

#endif
