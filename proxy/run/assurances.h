/* The assurance decisions that a run has made or taken in, and which of their safeguards bind. */
#ifndef CORDON_PROXY_RUN_ASSURANCES_H
#define CORDON_PROXY_RUN_ASSURANCES_H

#include "proxy/assure/decision.h"
#include "proxy/intent/scope.h"
#include "proxy/run/run.h"

enum choice_status {
    CHOICE_ACCEPTED,
    CHOICE_MODIFIED,
    CHOICE_REJECTED,
};
extern const char *const choice_status_names[];

/* What has been decided of a safeguard in this run. All zeros until then. */
struct choice {
    bool made;
    bool by_operator;
    enum choice_status status;
    cJSON *parameters;
    struct scope scope; /* What is allowed, or else what needs approval. */
    bool *listed;       /* By agent: to whom the target may still send. */
    int64_t allowance;  /* How many actions may come before the checkpoint. */
    int64_t used;
    bool released;
};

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

/* Reads "status" and "parameters". Free *out whatever happens, unless safeguard_decide takes it. */
void choice_read(const struct run *run, struct input in, enum safeguard_type type,
                 const cJSON *value, struct choice *out);
void choice_free(struct choice *choice);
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
