/* The documents that a run may retrieve: an RFC 9162 tree over their sorted digests. */
#ifndef CORDON_PROXY_RUN_SNAPSHOT_H
#define CORDON_PROXY_RUN_SNAPSHOT_H

#include "verifier/base/buf.h"
#include "verifier/format/merkle.h"

/* All zeros has no documents, and no root yet. */
struct snapshot {
    struct buf documents; /* Of struct digest. */
    /* The levels above the leaves, lowest first. A node with no sibling moves up unchanged. */
    struct digest *nodes;
    struct digest root;
};

/* Sorts a buffer of digests, and drops repeats. */
void snapshot_sort(struct buf *documents);
/* Once `documents` is filled, in any order. False when memory runs out. */
MUST_USE bool snapshot_build(struct snapshot *snapshot);
/* The document's place among the leaves. */
bool snapshot_find(const struct snapshot *snapshot, const struct digest *document, size_t *index);
/* Writes the inclusion path of that leaf, and returns its length. */
size_t snapshot_prove(const struct snapshot *snapshot, size_t index,
                      struct merkle_step steps[MERKLE_MAX_STEPS]);
void snapshot_free(struct snapshot *snapshot);

struct run;

const struct snapshot *snapshot_of(const struct run *run);

#endif
