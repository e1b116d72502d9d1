/* The edges that a defence has taken from a team and has not given back. They are known by name
 * through the whole line of runs, so an agent's cuts outlast its leaving. */
#ifndef CORDON_PROXY_RUN_CUTS_H
#define CORDON_PROXY_RUN_CUTS_H

#include "proxy/run/run.h"

bool cuts_have(const struct run *run, struct edge edge);
/* Whether an edge from or to this member is cut. */
bool cuts_concern(const struct run *run, uint32_t member);
/* Whether there is any, if only of a name that has left. */
bool cuts_exist(const struct run *run);

/* Gives a successor, which has no graph yet, the cuts of `old`, less the edges in `restorable`. */
void cuts_carry(struct run *next, const struct run *old, const struct graph *restorable,
                struct problem *problem);
/* Counts these edges as cut for as long as they are not in force. */
void cuts_add(struct run *run, const struct graph *edges, struct problem *problem);

#endif
