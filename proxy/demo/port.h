/* A loopback port with a thread of its own, at which a part of the demo answers requests. */
#ifndef CORDON_PROXY_DEMO_PORT_H
#define CORDON_PROXY_DEMO_PORT_H

#include "proxy/demo/client.h"

struct demo_port {
    /* Is called on the port's thread, and returns the reply's status. */
    unsigned (*answer)(void *owner, const char *path, const char *body, struct buf *reply);
    void *owner;
    struct MHD_Daemon *daemon; /* NULL while the port is closed. */
};

/* Sets `peer` to the port's address. Complains, with the name, before it fails. */
MUST_USE bool demo_port_open(struct demo_port *port, const char *name, struct demo_peer *peer);
void demo_port_close(struct demo_port *port); /* Accepts one that did not open. */

#endif
