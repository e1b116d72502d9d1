/* The address at which agents reach this server. */
#ifndef CORDON_PROXY_HTTP_ADDRESS_H
#define CORDON_PROXY_HTTP_ADDRESS_H

#include "verifier/base/base.h"

/* Borrows the URL. */
void address_set(const char *url);
/* Less any '/' at its end. */
const char *address_url(size_t *len);
/* Whether a page from this Origin is the server's own, or on the same machine as its browser. */
bool address_trusts(const char *origin);

/* Of any URL: its host and port, and what follows them. */
const char *url_authority(const char *url, size_t *len);
const char *url_path(const char *url);

#endif
