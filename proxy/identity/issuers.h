/* The keys of the issuers that runs name. They are found by OpenID Connect discovery, and fetched
 * again in the background. All runs share them. Only the loop may use this, but for
 * issuer_url_is_safe.
 */
#ifndef CORDON_PROXY_IDENTITY_ISSUERS_H
#define CORDON_PROXY_IDENTITY_ISSUERS_H

#include "proxy/identity/key_set.h"

#include <sys/queue.h>

struct issuer_waiter {
    void (*done)(struct issuer_waiter *waiter);
    STAILQ_ENTRY(issuer_waiter) link;
};

/* Whether keys may be fetched from it: it is https, or http on this machine. */
bool issuer_url_is_safe(const char *url);

/* Has the issuer's keys kept at hand for a day. The URL must come from a run's settings. */
void issuers_want(const char *url);
/* Whether the last attempt to get its keys failed. */
bool issuers_is_failing(const char *url);
/* How many attempts have failed, for all issuers together. */
uint64_t issuers_failures(void);

/* These take the jwt_issuer_digest of the URL. */

/* An empty set if there are none, or they are too old. It lasts for this turn of the loop. */
const struct key_set *issuers_keys(const struct digest *digest);
/* Calls the waiter after a fetch of a wanted issuer's keys, however that ends. False, with no call,
 * if such a fetch was asked for only a moment ago. */
MUST_USE bool issuers_await(const struct digest *digest, struct issuer_waiter *waiter);
/* No waiter may be left. */
void issuers_close(void);

#endif
