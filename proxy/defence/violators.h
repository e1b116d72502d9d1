/* Isolating the agents that reached emergency level 3, or whose swarm was suspended. */
#ifndef CORDON_PROXY_DEFENCE_VIOLATORS_H
#define CORDON_PROXY_DEFENCE_VIOLATORS_H

#include "proxy/run/run.h"

/* Writes one decision for all of them, if there are any. Its basis is evidence_gate: fixed rules
 * applied to what the flight recorder shows, with no detector's estimate and no person behind it.
 */
void violators_isolate(struct run *run);

#endif
