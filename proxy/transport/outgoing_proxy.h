/* The HTTP proxy through which upstreams are reached, if the operator has named one. */
#ifndef CORDON_PROXY_TRANSPORT_OUTGOING_PROXY_H
#define CORDON_PROXY_TRANSPORT_OUTGOING_PROXY_H

#include "verifier/base/buf.h"

/* Flags set it before any thread starts. */
extern struct outgoing_proxy {
    const char *url;       /* Or NULL. It may hold a password. */
    struct buf exceptions; /* Hosts and domains, with commas between. */
} outgoing_proxy;

/* Whether a request for this URL goes through it. One for this machine never does. */
bool outgoing_proxy_takes(const char *url);

#endif
