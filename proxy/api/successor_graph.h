/* The first graph of a run's successor, which keeps every isolation. */
#ifndef CORDON_PROXY_API_SUCCESSOR_GRAPH_H
#define CORDON_PROXY_API_SUCCESSOR_GRAPH_H

#include "proxy/run/run.h"

/* Fills `out`, which is empty, with that graph, and gives the successor's agents their isolations.
 * `edges` is what was asked for, or NULL for the graph in force. The edges of the principal and
 * the stores come on top. An edge that an isolation keeps
 * out is left for the restore that ends it. */
void successor_graph_plan(struct run *next, const struct run *old, struct input in,
                          const cJSON *edges, struct graph *out);

#endif
