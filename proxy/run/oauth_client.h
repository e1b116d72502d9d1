/* An upstream's "oauth" setting, and the messages of the client-credentials grant (RFC 6749). */
#ifndef CORDON_PROXY_RUN_OAUTH_CLIENT_H
#define CORDON_PROXY_RUN_OAUTH_CLIENT_H

#include "proxy/base/input.h"

enum {
    OAUTH_ERROR_SIZE = 48
};

/* Each upstream has its own, which its copies share. Any thread may hold it. */
struct oauth_client {
    _Atomic size_t holders;
    cJSON *settings;
    struct digest key; /* Equal settings have equal keys. */
    const char *token_url, *id, *secret;
    uint64_t refused_token; /* The last that its upstream answered with 401. Only for the loop. */
};

/* NULL for an absent or an empty object, or with a problem. */
struct oauth_client *oauth_client_read(struct input in, const cJSON *value);
/* Both take NULL. */
struct oauth_client *oauth_client_hold(struct oauth_client *client);
void oauth_client_release(struct oauth_client *client);

/* Writes the form that asks for a token. The id and the secret go into the value of an
 * Authorization header, or into the form if `authorization` is NULL. */
void oauth_client_ask(const struct oauth_client *client, struct buf *form,
                      struct buf *authorization);

/* What a provider's answer says. Starts zeroed. */
struct oauth_answer {
    struct buf authorization; /* "Bearer TOKEN", or empty. The caller frees it. */
    int64_t lifetime_ms;
    char error[OAUTH_ERROR_SIZE]; /* The provider's code for its refusal, or empty. */
};

/* False with a problem, which quotes nothing but the error code, and that only if it is a plain
 * word without the secret. */
bool oauth_answer_read(unsigned status, const struct buf *body, const char *secret,
                       struct oauth_answer *out, struct problem *problem);

#endif
