/* A blocking HTTP client. Safe on any thread. Each function complains before it fails. */
#ifndef CORDON_PROXY_DEMO_CLIENT_H
#define CORDON_PROXY_DEMO_CLIENT_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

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

/* A member of an answer; "", -1 or NULL when it is absent or of another type. */
const char *demo_text(const cJSON *object, const char *name);
int demo_number(const cJSON *object, const char *name);
const cJSON *demo_member(const cJSON *object, const char *name);
/* Whether the member is a list that holds `text`. */
bool demo_lists(const cJSON *object, const char *name, const char *text);

#endif
