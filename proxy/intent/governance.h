/* Acting on what swarm analysis finds: binding events, questions to a person, suspension. */
#ifndef CORDON_PROXY_INTENT_GOVERNANCE_H
#define CORDON_PROXY_INTENT_GOVERNANCE_H

#include "proxy/intent/holds.h"

/* Looks for a swarm around the agent, after its footprint has changed. */
void governance_review(struct intents *intents, const struct intent *actor, int64_t now);
/* Applies a person's answer to the question about a swarm. */
void governance_answer(struct intents *intents, const struct hold *hold, int64_t now);
/* An object_visitor for FACT_SWARM_SEEN, with the intents as its context. */
bool governance_load(void *context, const struct fact_key *key, const cJSON *value);

#endif
