/* Callers of runs that other nodes own. What the store said of each caller is kept for a moment, so
 * that a busy one costs no lookup for each request. The owner checks every token for itself. */
#ifndef CORDON_PROXY_API_REMOTE_CALLERS_H
#define CORDON_PROXY_API_REMOTE_CALLERS_H

#include "proxy/run/token_lookup.h"

struct remote_caller {
    struct token token; /* For its role. The digest is the caller's key. */
    struct account *account;
    int64_t owner;

    /* The rest is private. */
    int64_t expires;
    size_t holders;
    LIST_ENTRY(remote_caller) link;
};

/* A caller is known by the run's name in the path and the bearer's digest. Both functions hold the
 * caller that they return. A caller with none of the ROLE_BITs in `roles` is not found, so that no
 * refusal rests on an old answer. */
struct remote_caller *remote_callers_find(const char *name, const struct digest *bearer,
                                          unsigned roles);
/* NULL when memory runs out. */
struct remote_caller *remote_callers_note(const char *name, const struct digest *bearer,
                                          const struct stored_token *token,
                                          const struct run_row *row);
/* With `outdated`, the caller is not found again until it has been noted again. */
void remote_callers_release(struct remote_caller *caller, bool outdated);

#endif
