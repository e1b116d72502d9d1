/* The address at which agents reach this server. */
#ifndef CORDON_PROXY_HTTP_ADDRESS_H
#define CORDON_PROXY_HTTP_ADDRESS_H

#include "verifier/base/buf.h"

enum {
    MOST_ORIGIN_BYTES = 300
};

/* Further origins to trust, with commas between. A flag sets them before the server starts. */
extern struct buf address_allowed_origins;

/* Borrows the URL. */
void address_set(const char *url);
/* Less any '/' at its end. */
const char *address_url(size_t *len);
/* Whether a page from this Origin is the server's own, on the same machine as its browser, or
 * among those allowed. */
bool address_trusts(const char *origin);

/* Of any URL: its host and port, and what follows them. */
const char *url_authority(const char *url, size_t *len);
const char *url_path(const char *url);

#endif
