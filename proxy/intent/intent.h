/* Binding and amending intent contracts, and keeping them on disk. */
#ifndef CORDON_PROXY_INTENT_INTENT_H
#define CORDON_PROXY_INTENT_INTENT_H

#include "proxy/intent/state.h"

/* Gives a zeroed struct its journal, which has its header, its lineages, and the run's "intent"
 * setting. */
void intents_init(struct intents *intents, struct journal *journal, struct lineages *lineages,
                  struct input in, const cJSON *settings);
void intents_free(struct intents *intents);

/* Reports what intent_put would find wrong with these terms. */
void intent_check(struct input in, const cJSON *value);
/* Binds a contract with these terms, or amends the one in force. A violated one is replaced. */
void intent_put(struct intents *intents, uint32_t agent, struct input in, const cJSON *value);
/* Gives a restored agent no stress, a new chain and a new contract on the same terms. */
void intent_restore(struct intents *intents, uint32_t agent);
/* Stores an intent of the run's predecessor as that of this agent. Its contract, stress and lineage
 * go on, in a new chain that is sealed if the old one was. It is not kept in memory. */
void intent_inherit(struct intents *intents, uint32_t agent, const struct intents *old,
                    const struct intent *intent);
/* Seals the agent's chain, and lists the agent in `violators` to be isolated. */
void intent_mark_violator(struct intents *intents, struct intent *intent, const char *why,
                          int64_t now);
/* Records any change of its tier, and stores all that changes under its contract. */
void intent_save(struct intents *intents, struct intent *intent, int64_t now);

/* object_visitors for FACT_CONTRACT and then FACT_CONDUCT, with the intents as their context. */
bool contract_load(void *context, const struct fact_key *key, const cJSON *value);
bool conduct_load(void *context, const struct fact_key *key, const cJSON *value);

#endif
