/* Where a run's agents, tool servers, inspector and evaluator are reached. */
#ifndef CORDON_PROXY_RUN_UPSTREAMS_H
#define CORDON_PROXY_RUN_UPSTREAMS_H

#include "proxy/run/run.h"
#include "proxy/run/upstream.h"

/* The members that an agent's settings may have. */
#define AGENT_MEMBERS WORDS(UPSTREAM_MEMBERS, "cardUrl", "token", "identity", "policy", "version")
/* The members that a tool server's settings may have. */
#define TOOL_MEMBERS WORDS(UPSTREAM_MEMBERS, "actions", "shared")

enum {
    TOOL_SERVER_NAME_MAX = 128
};

struct tool_server {
    char *name;               /* First, for text_compare. */
    cJSON *actions;           /* As proxy/intent/mapping.h takes it. */
    bool shared;              /* It is a store, and has the same name among the run's agents. */
    struct upstream upstream; /* Its url is NULL for a store inside an agent's process. */
};

/* Each of these has a NULL url when there is no such upstream. */
const struct upstream *upstream_of_agent(const struct run *run, uint32_t agent);
const struct upstream *upstream_of_inspector(const struct run *run);
const struct upstream *upstream_of_evaluator(const struct run *run);
/* Whether the inspector is shown tool calls and their results too. */
bool inspector_sees_tools(const struct run *run);
/* NULL, with a problem, when the run has no such server. */
struct tool_server *upstreams_tool(const struct run *run, const char *name,
                                   struct problem *problem);

/* The run's own "actions", which map the calls that agents ask for, or NULL. */
const cJSON *upstreams_asked_actions(const struct run *run);

/* The run's tool servers, by index, in order of name. */
size_t upstreams_tool_count(const struct run *run);
const struct tool_server *upstreams_tool_at(const struct run *run, size_t index);

/* Replaces and stores the upstream of an agent or a tool server that the run has. `name` is
 * "agents/NAME" or "tools/NAME". Takes over `upstream`, which was read from `settings`. */
void upstreams_replace(struct run *run, const char *name, const struct upstream *upstream,
                       const cJSON *settings);

#endif
