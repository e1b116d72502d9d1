/* RFC 9162 tree hashing and proofs, and the inclusion path of a retrieval. */
#ifndef CORDON_VERIFIER_FORMAT_MERKLE_H
#define CORDON_VERIFIER_FORMAT_MERKLE_H

#include "verifier/base/digest.h"

enum {
    MERKLE_MAX_STEPS = 64
};

struct merkle_step {
    bool left; /* The sibling is hashed first. */
    struct digest sibling;
};

/* A tree that grows by a leaf at a time, in fixed memory. All zeros is an empty one. */
struct merkle_log {
    uint64_t size;
    struct digest peaks[MERKLE_MAX_STEPS]; /* The root of a full subtree for each bit of `size`. */
};

void merkle_log_add(struct merkle_log *log, const void *bytes, size_t len);
struct digest merkle_log_root(const struct merkle_log *log);

struct digest merkle_leaf(const void *bytes, size_t len);
struct digest merkle_node(const struct digest *left, const struct digest *right);
/* The root to which the path leads from the document. */
struct digest merkle_follow(const struct digest *document, const struct merkle_step *steps,
                            size_t count);

/* The hashes of an inclusion or a consistency proof, from the leaves up. */
struct merkle_path {
    size_t count;
    struct digest hashes[MERKLE_MAX_STEPS];
};

/* Whether the leaf, as merkle_leaf gives it, is at `index` in the tree of this size and root. */
MUST_USE bool merkle_includes(uint64_t size, const struct digest *root, uint64_t index,
                              const struct digest *leaf, const struct merkle_path *path);

#endif
