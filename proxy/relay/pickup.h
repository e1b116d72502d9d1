/* Handing over what waits in an inbox. */
#ifndef CORDON_PROXY_RELAY_PICKUP_H
#define CORDON_PROXY_RELAY_PICKUP_H

#include "proxy/run/call.h"

/* GET R/inbox */
void pickup_collect(struct call *call);

#endif
