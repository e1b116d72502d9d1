/* The timestamp authority of --timestamp-url. It is asked for one token at a time, in the order in
 * which they are wanted. */
#ifndef CORDON_PROXY_LOG_AUTHORITY_H
#define CORDON_PROXY_LOG_AUTHORITY_H

#include "proxy/log/notary.h"
#include "verifier/base/crypto.h"

/* Embedded in whatever waits for a token. */
struct authority_waiter {
    void (*done)(struct authority_waiter *waiter);
    struct digest checkpoint; /* Of a checkpoint.txt. */
    struct problem problem;   /* The result: none if the token is in the store. */

    /* The rest is private. */
    bool is_queued;
    struct timer timer;
    TAILQ_ENTRY(authority_waiter) link;
};

/* Takes NULL for none. */
void authority_start(const char *url);
void authority_stop(void);
/* NULL if there is none. */
const struct notary *authority_get(void);

/* Calls the waiter, never at once, and soon after NOTARY_PATIENCE_MS at the latest. */
void authority_await(struct authority_waiter *waiter);
/* Adds the member "timestamps" of GET /v1/log, if there is an authority. */
void authority_emit(struct buf *out);

#endif
