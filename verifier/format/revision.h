/* The format's revisions. A journal does not state its own, so its reader is told which to apply.
 */
#ifndef CORDON_VERIFIER_FORMAT_REVISION_H
#define CORDON_VERIFIER_FORMAT_REVISION_H

#include "verifier/base/base.h"

/* Each includes the one before it. Zero is the default, and all that the proxy knows. */
enum revision {
    REVISION_1_2,
    REVISION_1_3,
    REVISION_2_0,
    REVISION_2_1,
    REVISION_COUNT
};

/* What a revision changes, beyond the members and events whose rows say `since`. */
struct revision_traits {
    const char *name;
    bool authority_digest;  /* authorityChainDigest binds a call, and grantChainDigest does not. */
    bool code_registry;     /* A refusal may give any registered code. */
    bool refused_uncounted; /* A refused tool call is no part of a reach. */
};
extern const struct revision_traits revisions[REVISION_COUNT];

struct names;

/* What a record is read under. All zeros is 1.2. */
struct edition {
    enum revision revision;
    const struct names *refusal_codes; /* Borrowed. NULL when the registry is not at hand. */
};

/* True for a lower-case letter followed by any number of those, digits and underscores. */
bool refusal_code_is_well_formed(const char *code, size_t len);

#endif
