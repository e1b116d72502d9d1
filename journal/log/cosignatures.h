/* Witnesses' cosignatures of the log's checkpoints. Each is a FACT_LOG_COSIGNATURE, whose value is
 * the signature's line of the note with its newline. The newest size has the lowest number. */
#ifndef CORDON_JOURNAL_LOG_COSIGNATURES_H
#define CORDON_JOURNAL_LOG_COSIGNATURES_H

#include "journal/log/tree.h"

/* The key under which to put one, through a write queue of SHARED_RUN. `witness` is its VKEY. The
 * caller has checked the signature. A proof carries those of one size, so all witnesses should be
 * asked for the same sizes. */
struct fact_key cosignature_key(const char *witness, int64_t size);
/* The greatest size that has one, or 0. */
MUST_USE bool cosignatures_latest_size(struct store *store, int64_t *out, struct fault *fault);
/* The greatest size from `least` to `most` that has cosignatures, unless a lesser one has all of
 * its witnesses and more. It is `most` if none has any. Only the latest few thousand cosignatures
 * are considered. */
MUST_USE bool cosignatures_best_size(struct store *store, int64_t least, int64_t most, int64_t *out,
                                     struct fault *fault);
/* Adds to an empty buffer the checkpoint of the best size from `least` on, with its cosignatures.
 * `agreed` is 0, or a size that all the reachable witnesses have cosigned, and is not passed.
 * `head` becomes the head at that size. */
MUST_USE bool cosigned_checkpoint(struct store *store, int64_t least, int64_t agreed,
                                  const struct key *key, struct tree_head *head, struct buf *out,
                                  struct fault *fault);

#endif
