/* The assurance decisions that a run has made or taken in, and which of their safeguards bind. */
#ifndef CORDON_PROXY_RUN_ASSURANCES_H
#define CORDON_PROXY_RUN_ASSURANCES_H

#include "proxy/assure/choice.h"
#include "proxy/run/run.h"

struct safeguard {
    const struct assurance *assurance;
    cJSON *source; /* Part of the decision. */
    const char *id;
    enum safeguard_type type;
    struct choice choice;
    bool binds;
    /* In the lists of its target and of its requester. */
    struct safeguard *next_of_target, *next_of_requester;
};

struct assurance {
    int64_t number;
    cJSON *decision;
    const char *id, *contract_hash, *version;
    uint32_t requester, target;
    bool by_operator;
    struct safeguard safeguards[ASSURE_MOST_LISTED];
    size_t count;
    struct assurance *older;
};

/* The next safeguard in the list that safeguards_of starts for the agent. */
static inline struct safeguard *safeguard_next(const struct safeguard *safeguard, uint32_t agent)
{
    return safeguard->assurance->target == agent ? safeguard->next_of_target
                                                 : safeguard->next_of_requester;
}

/* The agent's version, as a decision words it. */
const char *assurance_version_of(const struct run *run, uint32_t agent);
/* Whether a worker is making a decision for one of the run's agents, who get one at a time. */
bool assurances_is_making(const struct run *run);
void assurances_set_making(struct run *run, bool making);

/* The run's latest decision, from which `older` leads to the rest. NULL for none. */
struct assurance *assurances_newest(const struct run *run);
struct assurance *assurances_find(const struct run *run, const char *id);
/* Keeps and stores a copy of a valid decision. NULL with a problem. */
struct assurance *assurances_add(struct run *run, struct input in, const cJSON *decision,
                                 bool by_operator);
/* Whether an acceptance by this side would bind now. */
bool assurance_is_current(const struct run *run, const struct assurance *assurance,
                          bool by_operator);

/* Takes over the choice, and writes it into the decision too. `reason` may be NULL. */
void safeguard_decide(struct run *run, struct safeguard *safeguard, const struct choice *choice,
                      const char *reason);
void safeguard_save(struct run *run, const struct safeguard *safeguard);
/* The identity of the hold by which a checkpoint is released. */
struct digest safeguard_identity(const struct safeguard *safeguard);
/* Releases a checkpoint, once a person has approved the hold that has this identity. */
void assurances_release(struct run *run, const struct digest *identity);

/* The first of the safeguards that bind what the agent does, or NULL. */
struct safeguard *safeguards_of(const struct run *run, uint32_t agent);

#endif
