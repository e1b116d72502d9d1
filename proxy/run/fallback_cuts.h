/* The edges that fallbacks have taken and that no decision has dealt with since. They do not come
 * back when an outage ends, so a person is offered them. */
#ifndef CORDON_PROXY_RUN_FALLBACK_CUTS_H
#define CORDON_PROXY_RUN_FALLBACK_CUTS_H

#include "proxy/run/run.h"

const struct graph *fallback_cuts_of(const struct run *run);
/* Takes over the graph, which is sorted, and stores it if it differs. */
void fallback_cuts_replace(struct run *run, struct graph *edges);

#endif
