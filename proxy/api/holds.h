/* What the routes of holds share with their previews. */
#ifndef CORDON_PROXY_API_HOLDS_H
#define CORDON_PROXY_API_HOLDS_H

#include "proxy/intent/holds.h"
#include "proxy/run/call.h"

/* The hold with this id, if it still waits. NULL if the call has a problem, or gets one here. */
struct hold *find_pending_hold(struct call *call, const char *id, int64_t now);

#endif
