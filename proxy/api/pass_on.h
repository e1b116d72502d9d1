/* Passes a request to the node that owns its run, and the answer back, both as they are. */
#ifndef CORDON_PROXY_API_PASS_ON_H
#define CORDON_PROXY_API_PASS_ON_H

#include "proxy/run/call.h"

/* Marks a request that a node has passed on. It is not passed on again. */
#define PASSED_ON_HEADER "Cordon-Passed-On"

/* Ends the call. It is repeated if the owner cannot have acted on it, or if it is `harmless`. */
void pass_on_start(struct call *call, int64_t owner, bool harmless);

#endif
