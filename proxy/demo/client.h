/* The demo's requests, each with the status that the story needs. Safe on any thread. Each
 * function complains before it fails. */
#ifndef CORDON_PROXY_DEMO_CLIENT_H
#define CORDON_PROXY_DEMO_CLIENT_H

#include "proxy/remote/remote.h"

/* A place to send requests, and who to be there. */
struct demo_peer {
    char url[256];
    char token[256]; /* Empty for none. */
};

/* POSTs `body`, or GETs when it is NULL. Adds the answer to `answer`; returns its status, or 0. */
long demo_request(const struct demo_peer *peer, const char *path, const char *body,
                  struct buf *answer);
/* The same, for an answer that must have the status `wanted`. */
MUST_USE bool demo_fetch(const struct demo_peer *peer, const char *path, const char *body,
                         long wanted, struct buf *answer);

/* These return the JSON answer, which the caller deletes, or NULL if its status is another. */
cJSON *demo_get(const struct demo_peer *peer, const char *path);
cJSON *demo_post(const struct demo_peer *peer, const char *path, long wanted, const char *format,
                 ...) PRINTF_LIKE(4, 5);

/* As remote_number, for the small counts of the story. */
int demo_number(const cJSON *object, const char *name);

#endif
