/* What a successor takes over from its predecessor, besides its settings and its graph. `next` has
 * its settings, and is only a means of writing: the successor is loaded like any other run. */
#ifndef CORDON_PROXY_RUN_HERITAGE_H
#define CORDON_PROXY_RUN_HERITAGE_H

#include "proxy/run/run.h"

/* Takes the tokens, and objects if an agent that leaves would take a message or a restriction with
 * it. Writes nothing. */
void heritage_plan(struct run *next, const struct run *old, struct problem *problem);
/* Queues the rest, after the first entry. The messages are then no longer the old run's. */
void heritage_queue(struct run *next, struct run *old);

/* Takes the names of those that are not in the team out of a list, if it is one. */
void heritage_prune(cJSON *names, const struct names *team);

#endif
