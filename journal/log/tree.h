/* The store's log as an RFC 6962 tree. Its facts never change once they are written, so any size up
 * to the head's can be read at leisure, on any connection:
 *
 * - FACT_LOG_HEAD is the line "ORIGIN SIZE ROOT SURVEYED". Every commit to the log is
 *   conditional on it, so two nodes cannot fork the tree.
 * - FACT_LOG_LEAF is numbered by index, and is the line of verifier/evidence/leaf.h.
 * - FACT_LOG_HASH is named by height, from 1, and numbered from the left: the root of a full
 *   subtree. A proof therefore takes O(log n) readings. */
#ifndef CORDON_JOURNAL_LOG_TREE_H
#define CORDON_JOURNAL_LOG_TREE_H

#include "journal/store/store.h"
#include "verifier/evidence/leaf.h"
#include "verifier/format/merkle.h"

struct tree_head {
    char origin[LOG_ORIGIN_SIZE]; /* Empty if no server has begun the log yet. */
    int64_t size;
    struct digest root;
    bool surveyed; /* Each run that the store had before its log has a leaf. */
};

MUST_USE bool tree_read_head(struct store *store, struct tree_head *out, struct fault *fault);
/* Takes a head back to a size that is no greater than its own. */
MUST_USE bool tree_rewind(struct store *store, struct tree_head *head, int64_t size,
                          struct fault *fault);
/* Adds the head's C2SP checkpoint to an empty buffer, signed under the origin as key name. */
MUST_USE bool tree_write_checkpoint(const struct tree_head *head, const struct key *key,
                                    struct buf *out, struct fault *fault);

/* Visits the leaves from `from` up to but not including `to`, each a fact numbered by its index. */
MUST_USE bool tree_read_leaves(struct store *store, int64_t from, int64_t to, fact_visitor *visit,
                               void *context, struct fault *fault);
/* These need 0 <= index < size, and 0 <= from <= to. Neither end may pass the head's size. */
MUST_USE bool tree_prove_inclusion(struct store *store, int64_t index, int64_t size,
                                   struct merkle_path *out, struct fault *fault);
MUST_USE bool tree_prove_consistency(struct store *store, int64_t from, int64_t to,
                                     struct merkle_path *out, struct fault *fault);

/* The rest is for journal/log/batch.c. */

/* Adds the value of FACT_LOG_HEAD to the buffer. */
void tree_write_head(const struct tree_head *head, struct buf *out);
/* Reads what is needed to go on from the head, and checks it against the head's root. */
MUST_USE bool tree_resume(struct store *store, const struct tree_head *head, struct merkle_log *out,
                          struct fault *fault);
/* Adds a leaf to the tree, and the facts that store it to the change. */
void tree_append(struct merkle_log *tree, const char *leaf, size_t len, struct change *change);

#endif
