/* A request's bearer token that looks like a JWT, on its way to being trusted.
 *
 * Its claims are first matched with the run's identities, which alone name the issuer to ask. Only
 * then is its signature checked, on a worker, where it takes its turn among the token lookups. */
#ifndef CORDON_PROXY_API_PRESENTED_JWT_H
#define CORDON_PROXY_API_PRESENTED_JWT_H

#include "proxy/api/lookup_queue.h"
#include "proxy/identity/issuers.h"
#include "proxy/run/identities.h"

struct presented_jwt {
    struct jwt claims;
    const char *wrong; /* A fault of the token itself, which its sender may be told, or NULL. */
    bool is_verified;  /* Its issuer signed it. */
    struct jwt_token token;
    const struct request *request;

    /* The rest is private. */
    const char *text;
    size_t len;
    struct digest bearer;
    enum role role;
    void (*checked)(struct presented_jwt *jwt, const char *why_not);
    struct issuer_waiter waiter;
    struct queued_lookup queued;
    char *key;
    struct digest key_digest;
};

/* Borrows the text, whose digest is `bearer`. The caller frees the result. NULL when memory runs
 * out. */
struct presented_jwt *presented_jwt_read(const struct request *request, const char *text,
                                         size_t len, const struct digest *bearer);
/* Checks the signature of a token whose claims have this issuer and role in the run's settings.
 * Calls `checked` once, perhaps at once, with NULL or a reason for presented_jwt_refuse. */
void presented_jwt_check(struct presented_jwt *jwt, const char *issuer, enum role role,
                         void (*checked)(struct presented_jwt *jwt, const char *why_not));
/* Sets the 401. `why` would tell a stranger of the run's settings, so only the log gets it. */
void presented_jwt_refuse(const struct presented_jwt *jwt, const char *why,
                          struct problem *problem);

#endif
