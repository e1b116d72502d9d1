/* The access tokens that Cordon holds for its upstreams. They belong to the process and not to a
 * run, so equal settings share one, also across a rollover. Only the loop uses them. */
#ifndef CORDON_PROXY_RUN_OAUTH_H
#define CORDON_PROXY_RUN_OAUTH_H

#include "proxy/run/oauth_client.h"
#include "proxy/transport/fetch.h"

enum {
    OAUTH_REQUEST_MS = 10000 /* The time that a provider has to give a token. */
};

/* Whether there is a token to send now, or no need of one because `client` is NULL. If not, there
 * is a problem while the provider is left alone after a failure. Changes nothing. */
bool oauth_is_ready(const struct oauth_client *client, struct problem *problem);
/* Gets a token ahead of need, unless the client has asked for one lately. Takes NULL. */
void oauth_prepare(struct oauth_client *client);

/* Starts zeroed but for `done`, embedded in its owner, who stays until that is called. */
struct oauth_wait {
    /* Called once, from the loop, when the provider has answered or failed, or it is `overdue`. */
    void (*done)(struct oauth_wait *wait);
    bool overdue;
    struct timer timer;
    LIST_ENTRY(oauth_wait) link;
};

/* Waits for a token that is not ready. False, with no call of `done`, when memory runs out. */
MUST_USE bool oauth_await(struct oauth_client *client, struct oauth_wait *wait, int64_t timeout_ms,
                          struct problem *problem);
/* Sets the problem of a wait that was overdue. */
void oauth_overdue(struct problem *problem);

/* Gives a request the newest token, once one has been ready. Returns that token's number, which is
 * 0 for a NULL client. */
uint64_t oauth_authorize(struct oauth_client *client, struct fetch *fetch);
/* Has the token of this number replaced if the upstream has answered the request with 401. That
 * upstream may be hostile, so the others keep the token until there is a new one. */
void oauth_note_answer(struct oauth_client *client, uint64_t number, const struct fetch *fetch);

struct oauth_counts {
    uint64_t tokens, failures, dropped;
    uint64_t failing; /* The clients whose last request for a token failed. */
};

const struct oauth_counts *oauth_counts(void);
/* Forgets every token. Nothing may be waiting. */
void oauth_close(void);

#endif
