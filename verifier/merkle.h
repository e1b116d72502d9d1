/* RFC 9162 tree hashing, and the inclusion path of a retrieval. */
#ifndef CORDON_VERIFIER_MERKLE_H
#define CORDON_VERIFIER_MERKLE_H

#include "verifier/digest.h"

enum {
    MERKLE_MAX_STEPS = 64
};

struct merkle_step {
    bool left; /* The sibling is hashed first. */
    struct digest sibling;
};

struct digest merkle_leaf(const void *bytes, size_t len);
struct digest merkle_node(const struct digest *left, const struct digest *right);
/* The root to which the path leads from the document. */
struct digest merkle_follow(const struct digest *document, const struct merkle_step *steps,
                            size_t count);

#endif
