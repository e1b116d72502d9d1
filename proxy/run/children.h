/* Ends children of the bridge where what they remember must not be carried on. Those of an agent
 * that is isolated or revoked, and of a store in quarantine, are ended by quotas_review. */
#ifndef CORDON_PROXY_RUN_CHILDREN_H
#define CORDON_PROXY_RUN_CHILDREN_H

#include "proxy/run/run.h"

/* A restart clears the exposure of an agent or a store, so its children must forget too. */
void children_end_for_restart(const struct run *run, uint32_t member);
/* Ends those of each member that leaves or joins, since a newcomer may have a former member's name.
 * The bridge knows a team with no alias by its run's id, so all of that team's end. Call this
 * before the accounts are renamed. */
void children_end_for_rollover(const struct run *next, const struct run *old);
/* The team has ended, and a new one may take its name. */
void children_end_for_team(const struct run_row *row);

#endif
