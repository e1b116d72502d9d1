/* What a run knows of its agents' intents. Times are in milliseconds since 1970.
 *
 * As with the rest of a run, each change is put in the journal's write queue in the same turn of
 * the loop, and one that cannot be finished breaks the queue. */
#ifndef CORDON_PROXY_INTENT_STATE_H
#define CORDON_PROXY_INTENT_STATE_H

#include "journal/journal.h"
#include "proxy/flow/origins.h"
#include "proxy/intent/rules.h"
#include "proxy/intent/scope.h"
#include "verifier/base/crypto.h"
#include "verifier/base/hashmap.h"

enum {
    NONCE_SIZE = 17
};

struct terms {
    cJSON *source;
    const char *purpose;
    const char *sponsor;
    struct scope scope;
    double e_base; /* NaN when no trust gate applies. */
    double r0;
};

enum contract_status {
    CONTRACT_BOUND,
    CONTRACT_VIOLATED,
    CONTRACT_SUSPENDED,
};
extern const char *const contract_status_names[];

struct contract {
    char id[LABEL_SIZE + RUN_NAME_MAX];
    enum contract_status status;
    int64_t allowed;
    int64_t violations;
    bool vetoed;
};

struct sensor {
    double stress; /* As of `at`. */
    int64_t at;
    int64_t boundary_at;
    bool capped; /* By an emergency of level 2. */
    int tier;    /* As last recorded. */
};

struct trajectory {
    char id[NONCE_SIZE];
    int64_t generation;
    int64_t sequence; /* Of the next record. */
    int64_t stored;   /* Records of all the agent's chains. */
    int64_t at;
    struct digest head;
    struct buf state;
    bool sealed;
};

/* An agent that has an intent. */
struct intent {
    uint32_t agent;
    struct terms terms;
    int64_t revision; /* Rises with each amendment, while the run is in memory. */
    struct key key;
    struct contract contract;
    struct sensor sensor;
    struct trajectory trajectory;
    struct footprint *footprint; /* It is part of the agent's lineage, which owns it. */
    int64_t swarm_hold;          /* The id of an open question about a swarm that it is in, or 0. */
};

struct intents {
    struct journal *journal;
    struct rules rules;
    struct intent **by_agent; /* By agent. NULL until one has an intent. */
    struct lineages *lineages;
    TAILQ_HEAD(, hold) holds;
    void (*on_hold)(struct intents *intents, const struct hold *hold); /* Optional: a new one. */
    struct hashmap swarms_seen;
    int64_t flight_records;
    struct digest flight_head;
    int64_t swarm_events;
    int64_t last_hold;
    bool *violators; /* By agent: whether it has yet to be isolated. NULL for none. */
};

/* Whether any agent has an intent. */
static inline bool intents_exist(const struct intents *intents)
{
    return intents->by_agent != NULL;
}

static inline struct intent *intent_of(const struct intents *intents, uint32_t agent)
{
    return intents->by_agent != NULL ? intents->by_agent[agent] : NULL;
}

static inline const struct names *intents_agents(const struct intents *intents)
{
    return &intents->journal->header.agents;
}

static inline const char *intents_name(const struct intents *intents, uint32_t agent)
{
    return intents_agents(intents)->items[agent];
}

#endif
