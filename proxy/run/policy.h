/* What one agent may do, beyond what the graph says. */
#ifndef CORDON_PROXY_RUN_POLICY_H
#define CORDON_PROXY_RUN_POLICY_H

#include "proxy/base/input.h"

enum {
    PURPOSE_MAX = 128
};

enum resource {
    RESOURCE_MESSAGES,
    RESOURCE_BYTES,
    RESOURCE_TOOL_CALLS,
    RESOURCE_COUNT
};
extern const char *const resource_names[];

/* All zeros allows everything. */
struct policy {
    cJSON *source;
    bool limited[RESOURCE_COUNT];
    int64_t budget[RESOURCE_COUNT];
    /* Each is NULL when the policy does not speak of it. */
    const cJSON *purposes;
    const cJSON *tools;
    bool *receivers;     /* By agent. */
    struct digest grant; /* Of its grant chain, when it has `tools`. */
};

struct run;

/* Reads a policy, which may be NULL, for a run that has its tools. Free *out whatever happens. */
void policy_read(struct input in, const cJSON *value, const struct run *run, uint32_t agent,
                 struct policy *out);
void policy_free(struct policy *policy);
/* Puts the policy in force, and takes it over. */
void policy_replace(struct run *run, uint32_t agent, const struct policy *policy);
void policy_emit(struct buf *out, const char *key, const struct policy *policy);

bool policy_allows_purpose(const struct policy *policy, const char *purpose);
/* Only for a policy that has `tools`. */
bool policy_grants(const struct policy *policy, const char *tool);

const struct policy *policy_of(const struct run *run, uint32_t agent);

#endif
