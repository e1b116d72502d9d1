/* What each agent has used, and the throttle on attempts that cost it nothing. */
#ifndef CORDON_PROXY_RUN_USAGE_H
#define CORDON_PROXY_RUN_USAGE_H

#include "proxy/run/policy.h"
#include "proxy/run/run.h"

/* Counts an attempt that would write an entry and achieve nothing. False, with a problem, when the
 * agent has made too many: the attempt must then write nothing. */
MUST_USE bool usage_allows_attempt(struct run *run, uint32_t agent, struct problem *problem);
/* Whether the agent's budget has room for this much more of each resource. */
bool usage_affords(const struct run *run, uint32_t agent, const int64_t cost[RESOURCE_COUNT]);
void usage_charge(struct run *run, uint32_t agent, const int64_t cost[RESOURCE_COUNT]);
void usage_emit(struct buf *out, const char *key, const struct run *run, uint32_t agent);
/* How many of the agent's attempts this run has throttled. */
int64_t usage_throttled(const struct run *run, uint32_t agent);
/* Stores the counts that no budget limits. They wait for this so that a flood costs one write a
 * second. */
void usage_save_pending(struct run *run);

#endif
