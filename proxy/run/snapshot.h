/* The documents that a run may retrieve: an RFC 9162 tree over their sorted digests. */
#ifndef CORDON_PROXY_RUN_SNAPSHOT_H
#define CORDON_PROXY_RUN_SNAPSHOT_H

#include "proxy/run/run.h"
#include "verifier/format/merkle.h"

struct snapshot;

/* Sorts a buffer of digests, and drops repeats. */
void snapshot_sort(struct buf *documents);
/* The document's place among the leaves. */
bool snapshot_find(const struct snapshot *snapshot, const struct digest *document, size_t *index);
/* Writes the inclusion path of that leaf, and returns its length. */
size_t snapshot_prove(const struct snapshot *snapshot, size_t index,
                      struct merkle_step steps[MERKLE_MAX_STEPS]);

const struct snapshot *snapshot_of(const struct run *run);
/* Whether a successor has the same snapshot as its run. */
bool snapshot_is_kept(const struct run *next, const struct run *old);

/* Each of these takes over a buffer of digests, in any order, and is false when memory runs out.
 * The first only gives their root. The second makes them the snapshot of a run that has none. */
MUST_USE bool snapshot_root_of(struct buf *documents, struct digest *root);
MUST_USE bool snapshot_fill(struct run *run, struct buf *documents);
/* Adds the size of a stored run's snapshot to *documents. */
MUST_USE bool snapshot_count_stored(struct store *store, int64_t run, int64_t *documents,
                                    struct fault *fault);

#endif
