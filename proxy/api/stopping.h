/* What a server that is stopping still serves: the defence, until the grace is over. */
#ifndef CORDON_PROXY_API_STOPPING_H
#define CORDON_PROXY_API_STOPPING_H

#include "proxy/api/routes.h"

/* Whether the request is to be refused, and if so sets the call's problem. */
MUST_USE bool stopping_refuses(struct call *call, const struct route *route, int role);

#endif
