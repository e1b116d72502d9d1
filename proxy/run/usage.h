/* What each agent has used, and its rations of what no budget counts. */
#ifndef CORDON_PROXY_RUN_USAGE_H
#define CORDON_PROXY_RUN_USAGE_H

#include "proxy/run/policy.h"
#include "proxy/run/run.h"

/* Each ration has a burst, and fills again at a steady rate. */
enum ration {
    RATION_DENIED,     /* Attempts that write to the store and achieve nothing. */
    RATION_UNRECORDED, /* Bytes that reach a tool server with no entry. */
    RATION_COUNT
};

MUST_USE bool usage_has_ration(const struct run *run, uint32_t agent, enum ration ration,
                               size_t amount, struct problem *problem);
/* A negative amount gives some back. */
void usage_take_ration(struct run *run, uint32_t agent, enum ration ration, int64_t amount);
void usage_count_throttled(struct run *run, uint32_t agent);
/* Those three in one, for an agent's request to the API that writes to the store at no cost to its
 * budget. False, with a problem, when the agent has made too many. */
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
