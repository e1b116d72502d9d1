/* The operator's configuration: a run's "intent" setting. Nothing in it comes from an agent. */
#ifndef CORDON_PROXY_INTENT_RULES_H
#define CORDON_PROXY_INTENT_RULES_H

#include "proxy/intent/action.h"

enum classification {
    CLASS_PUBLIC,
    CLASS_INTERNAL,
    CLASS_CONFIDENTIAL,
    CLASS_RESTRICTED,
    CLASS_TRADE_SECRET,
};
extern const char *const classification_names[];

enum zone {
    ZONE_INTERNAL,
    ZONE_CROSS,
    ZONE_EXTERNAL,
};
extern const char *const zone_names[];

enum resource_role {
    RESOURCE_PLAIN,
    RESOURCE_HEARTBEAT,
    RESOURCE_LOG,
    RESOURCE_AGGREGATE,
};

/* What the rules say of one action's resource. */
struct traits {
    enum classification classification;
    enum zone destination;
    enum resource_role role;
    double risk;
};

/* Each number is negative when the rule does not speak of it. */
struct resource_rule {
    char *pattern;
    int classification;
    int destination;
    int role;
    double risks[ACTION_TYPE_COUNT];
};

/* A normative constraint. It vetoes, or else replaces the risk. */
struct norm {
    const char *id;
    const char *name;
    int64_t agent; /* Negative for any, as is the type. */
    int type;
    char *pattern; /* NULL for any. */
    bool vetoes;
    double risk;
};

struct workflow {
    bool *agents;
    char *destination;
};

struct rules {
    cJSON *source;
    struct resource_rule *resources;
    size_t resource_count;
    struct norm *norms;
    size_t norm_count;
    struct workflow *workflows;
    size_t workflow_count;
    const char *zone;
    double veto_distance; /* Above 1 when it is off. */
    bool needs_contract[ACTION_TYPE_COUNT];
    bool swarm_preflight;
    bool hold_uncertain;
    int64_t swarm_criteria;
    int64_t swarm_window_ms;
    int64_t hold_ms;
    int64_t compliance_actions;
    double compliance_floor;
    double confidence_floor;
    double decay_ms;
};

/* The settings may be NULL. Free *out whatever happens. */
void rules_read(struct input in, const cJSON *settings, const struct names *agents,
                struct rules *out);
void rules_free(struct rules *rules);
struct traits rules_traits(const struct rules *rules, const struct action *action);
bool norm_applies(const struct norm *norm, uint32_t agent, const struct action *action);

#endif
