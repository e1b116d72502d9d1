/* Isolation across a rollover. */
#ifndef CORDON_PROXY_DEFENCE_CONFINEMENT_H
#define CORDON_PROXY_DEFENCE_CONFINEMENT_H

#include "proxy/run/run.h"

/* Fills an empty graph with the first of a run's successor, and gives its agents their standings.
 * `edges` is what was asked for, or NULL for the graph in force. An edge that an isolation keeps
 * out is left for the restore that ends it. */
void confinement_carry(struct run *next, const struct run *old, struct input in, const cJSON *edges,
                       struct graph *out);

#endif
