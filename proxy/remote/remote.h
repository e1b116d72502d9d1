/* A blocking client of Cordon's public API, for the commands that act on a server. */
#ifndef CORDON_PROXY_REMOTE_REMOTE_H
#define CORDON_PROXY_REMOTE_REMOTE_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

/* A server, and who to be there. The caller owns the strings. */
struct remote {
    const char *url;
    const char *token;
    const char *ca_file; /* NULL for the system's authorities. */
};

/* Starts zeroed. */
struct remote_answer {
    long status;      /* 0 if the server did not answer. */
    cJSON *json;      /* NULL if the body is no JSON. */
    struct buf error; /* After a failure: one sentence for the user, which holds no token. */
};

/* Sends `body`, if there is one, to a path such as "/v1/runs". True for a status of 2xx. */
MUST_USE bool remote_call(const struct remote *remote, const char *method, const char *path,
                          const cJSON *body, struct remote_answer *answer);
void remote_answer_free(struct remote_answer *answer);

#endif
