/* The cookies by which a balancer keeps an MCP session on one replica. They are kept with the
 * session, which is one agent's. No agent sees one or sets one. */
#ifndef CORDON_PROXY_RELAY_COOKIES_H
#define CORDON_PROXY_RELAY_COOKIES_H

#include "proxy/relay/reply.h"

/* Gives the reply's fetch, before it starts, the cookies of the request's session. */
void cookies_send(struct reply *reply);
/* Keeps those that a reply has set, in the commit of its attempt, which has passed. */
void cookies_keep(const struct reply *reply);

#endif
