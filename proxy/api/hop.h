/* A hop passes a request to the node that owns its run, and the answer back, both as they are. */
#ifndef CORDON_PROXY_API_HOP_H
#define CORDON_PROXY_API_HOP_H

#include "proxy/run/call.h"

/* Marks a request that a node has passed on. It is not passed on again. */
#define HOP_HEADER "Cordon-Hop"

/* Ends the call. It is repeated if the owner cannot have acted on it, or if it is `harmless`. */
void hop_start(struct call *call, int64_t owner, bool harmless);

#endif
