/* A blocking client of Cordon's public API, for the demo and the commands that act on a server.
 *
 * It follows no redirect, sends a request once, and gives up on a server that is silent. It uses
 * the environment's proxy only as a tunnel for HTTPS to another machine, so no proxy sees a token.
 * It is safe on any thread once fetch_library_open has been called. */
#ifndef CORDON_PROXY_REMOTE_REMOTE_H
#define CORDON_PROXY_REMOTE_REMOTE_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

/* A server, and who to be there. The caller owns the strings. */
struct remote {
    const char *url;
    const char *token;   /* NULL or empty for none. */
    const char *ca_file; /* NULL for the system's authorities. */
    /* Optional: "sha256//" and the base64 digest of the server's public key. It is then checked in
     * place of the certificate's authority and name, and no proxy is used. */
    const char *pinned_key;
};

/* Starts zeroed. It may be used for one request after another, and is freed after the last. */
struct remote_answer {
    long status;      /* 0 if the server did not answer, or broke off. */
    cJSON *json;      /* NULL if the body is no JSON. */
    struct buf body;  /* Empty if `receive` took it. */
    struct buf etag;  /* Empty if there was none. */
    struct buf error; /* After a failure: one sentence for the user, which holds no token. */
};

struct remote_request {
    const char *method;
    const char *path;
    const char *body;   /* Optional, as is the rest. */
    const char *header; /* One more, such as "If-Match: ...". */
    /* Takes the body of a 2xx answer as it arrives, and returns false to break off. */
    bool (*receive)(void *context, const char *bytes, size_t len);
    void *context;
    long silence_seconds; /* How long the server may say nothing. 0 stands for a minute. */
};

/* True for a status of 2xx. */
MUST_USE bool remote_send(const struct remote *remote, const struct remote_request *request,
                          struct remote_answer *answer);
/* Sends `body`, if there is one, to a path such as "/v1/runs". True for a status of 2xx. */
MUST_USE bool remote_call(const struct remote *remote, const char *method, const char *path,
                          const cJSON *body, struct remote_answer *answer);
void remote_answer_free(struct remote_answer *answer);

/* Adds a slash and the name, percent-encoded, to a URL. */
void remote_add_segment(struct buf *path, const char *name);

/* A member of an answer; NULL, "" or -1 when it or the object is absent or of another type. */
const cJSON *remote_member(const cJSON *object, const char *name);
const char *remote_text(const cJSON *object, const char *name);
int64_t remote_number(const cJSON *object, const char *name);
/* Whether the member is a list that holds `text`. */
bool remote_lists(const cJSON *object, const char *name, const char *text);

#endif
