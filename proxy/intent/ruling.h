/* Rules on an action by its agent's intent, in steps: status, veto, scope, tier gate, and risk
 * against trust. A ruling changes nothing. */
#ifndef CORDON_PROXY_INTENT_RULING_H
#define CORDON_PROXY_INTENT_RULING_H

#include "proxy/intent/holds.h"

enum {
    REASONING_SIZE = ENTRY_TEXT_MAX + 1
};

/* What the evaluator made of an action. */
struct opinion {
    bool asked;
    int64_t revision; /* The revision of the terms that the evaluator was shown. */
    bool given;
    struct fit fit;
    double confidence;
    char reasoning[REASONING_SIZE]; /* Or else why there is no opinion. */
};

/* An action that an agent asks to take. */
struct proposed_action {
    uint32_t agent;
    int64_t receiver; /* Of a message, or NO_AGENT_INDEX. */
    const char *tool; /* Or NULL. */
    struct action action;
    const struct opinion *opinion; /* Or NULL. */
    int64_t cited_hold;
    int64_t now;
};

/* Bits, in the order in which a record names them. */
enum breach {
    BREACH_SCOPE = 1 << 0,
    BREACH_VETO = 1 << 1,
    BREACH_TIER = 1 << 2,
    BREACH_TRUST = 1 << 3,
    /* Each of these comes alone. */
    BREACH_STATUS = 1 << 4,
    BREACH_RESOURCE = 1 << 5,
    BREACH_LAPSE = 1 << 6,
    BREACH_SWARM = 1 << 7,
};

struct ruling {
    enum {
        RULING_NONE, /* Intents have nothing to say of it. */
        RULING_ALLOW,
        RULING_DENY,
        RULING_ASK, /* The evaluator must be asked. */
        RULING_HOLD,
    } kind;
    unsigned breaches;
    enum {
        SCOPE_SKIPPED,
        SCOPE_DECIDED,
        SCOPE_HELD,
        SCOPE_DECIDED_BEFORE, /* A person rejected it, and that has been counted. */
    } scope;
    struct fit fit;
    struct traits traits;
    double risk; /* As reclassified. */
    double trust;
    int64_t hold; /* The id of the one that it waits on, or 0 for a new one. */
};

/* Whether intents could have anything to say of this agent. */
bool intents_concern(const struct intents *intents, uint32_t agent);
/* Whether the agent's contract lets it act at all. */
bool intents_let_act(const struct intents *intents, uint32_t agent);
/* Whether they stop it in a way that only a restoration ends. */
bool intents_suspend(const struct intents *intents, uint32_t agent);
struct movement action_movement(const struct intents *intents, const struct intent *intent,
                                const struct proposed_action *proposed,
                                const struct traits *traits);
/* The breaches that an action would have now, if a person had approved it as within the scope. */
unsigned intents_foresee(const struct intents *intents, const struct proposed_action *proposed);
struct ruling intents_rule(const struct intents *intents, const struct proposed_action *proposed);

#endif
