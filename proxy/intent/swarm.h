/* Whether several agents are acting as one, by five criteria, and what is then to be done. */
#ifndef CORDON_PROXY_INTENT_SWARM_H
#define CORDON_PROXY_INTENT_SWARM_H

#include "proxy/intent/state.h"

enum criterion {
    CRITERION_SPONSOR = 1 << 0,
    CRITERION_LINEAGE = 1 << 1,
    CRITERION_TIME = 1 << 2,
    CRITERION_DOMAIN = 1 << 3,
    CRITERION_DESTINATION = 1 << 4,
};

enum outcome {
    OUTCOME_PARTIAL, /* Too few criteria are met to bind it. */
    OUTCOME_AUTHORIZED,
    OUTCOME_UNCERTAIN,
    OUTCOME_DENIED,
};

struct swarm {
    const struct intent **members; /* In the order of their last actions. The caller frees it. */
    size_t count;                  /* 0 when there is no set. */
    unsigned criteria;
    enum outcome outcome;
    const char *domain;              /* One that two share, or NULL. */
    const struct data_use *crossing; /* The worst, or NULL. */
};

/* Finds the swarm around one agent, which may be a changed copy of the one in the intents. Changes
 * nothing. When memory runs out there is no set. */
struct swarm swarm_weigh(const struct intents *intents, const struct intent *actor, int64_t now);

#endif
