/* Where an agent or a tool server is reached. */
#ifndef CORDON_PROXY_RUN_UPSTREAM_H
#define CORDON_PROXY_RUN_UPSTREAM_H

#include "proxy/base/input.h"
#include "proxy/run/oauth_client.h"
#include "proxy/transport/fetch.h"

#define UPSTREAM_MEMBERS "url", "headers", "oauth", "passHeaders", "timeoutMs", "protocol"

enum protocol_name {
    PROTOCOL_HTTP,
    PROTOCOL_A2A,
    PROTOCOL_MCP,
};
extern const char *const protocol_names[];

struct upstream {
    char *url;               /* NULL for an agent with an inbox. */
    char *card_url;          /* Or NULL. */
    struct buf headers;      /* The proxy's credentials for it, as in proxy/http/headers.h. */
    struct buf pass_headers; /* The further headers that pass, as such a list with empty values. */
    struct oauth_client *oauth; /* Or NULL. */
    int64_t timeout_ms;
    enum protocol_name protocol;
};

/* Reads UPSTREAM_MEMBERS and "cardUrl" from the settings, which may be NULL. Its protocol is plain
 * HTTP or `other`. Free *out whatever happens. */
void upstream_read(struct input in, const cJSON *settings, enum protocol_name other,
                   struct upstream *out);
/* A copy that the caller frees. NULL for an absent value, or with a problem. */
char *upstream_read_url(struct input in, const cJSON *value);
/* The settings of an upstream, with those members of `changes` that upstream_read takes. Another
 * url does not get the old one's headers, oauth or card. The caller deletes them. NULL without
 * memory. */
cJSON *upstream_settings(const struct upstream *upstream, const cJSON *changes);
/* False when memory runs out. Free *out whatever happens. */
MUST_USE bool upstream_copy(const struct upstream *upstream, struct upstream *out);
void upstream_free(struct upstream *upstream);
/* Gives a request for the upstream its own "headers". proxy/run/oauth.h adds an access token. */
void upstream_authorize(const struct upstream *upstream, struct fetch *fetch);

#endif
