/* Callers of runs that other nodes own. What the store said of each is kept for a moment, so that
 * a busy one costs no lookup for each request. The owner checks every token for itself. */
#ifndef CORDON_PROXY_API_GUESTS_H
#define CORDON_PROXY_API_GUESTS_H

#include "proxy/run/tokens.h"

struct guest {
    struct token token; /* For its role and its limits. The digest is the guest's key. */
    int64_t owner;

    /* The rest is private. */
    int64_t expires;
    size_t holders;
    LIST_ENTRY(guest) link;
};

/* By the name in the path and the bearer's digest. Each holds the guest that it returns. One with
 * none of the ROLE_BITs in `roles` is not found, so that no refusal rests on an old answer. */
struct guest *guests_find(const char *name, const struct digest *bearer, unsigned roles);
/* NULL when memory runs out. */
struct guest *guests_note(const char *name, const struct digest *bearer, enum role role,
                          int64_t owner);
/* With `outdated`, it is not found again until it has been noted again. */
void guests_release(struct guest *guest, bool outdated);

#endif
