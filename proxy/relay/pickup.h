/* What leaves an inbox: by hand-over, or because its edge was cut. */
#ifndef CORDON_PROXY_RELAY_PICKUP_H
#define CORDON_PROXY_RELAY_PICKUP_H

#include "proxy/run/call.h"

/* GET R/inbox */
void pickup_collect(struct call *call);
/* In an enforced run, discards what waits on these edges, each as a dropped delivery. */
void pickup_discard(struct run *run, const struct graph *removed);

#endif
