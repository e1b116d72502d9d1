/* Which of the names among a run's agents are no ordinary agents: the principal and the stores. */
#ifndef CORDON_PROXY_RUN_MEMBERS_H
#define CORDON_PROXY_RUN_MEMBERS_H

#include "proxy/run/run.h"

enum {
    AGENT_NAME_MAX = 128
};

bool member_is_principal(const struct run *run, uint32_t agent);
bool member_is_store(const struct run *run, uint32_t agent);
/* False for a run that has no principal. */
bool members_find_principal(const struct run *run, uint32_t *agent);
/* Whether two names get this edge, and its reverse, when one of them joins the run. */
bool members_are_linked(const struct run *run, struct edge edge);
/* Adds each such edge to the graph, and sorts it. */
void members_add_links(const struct run *run, struct graph *out);
/* False, with a problem, if the name is a store's. `thing` is what only an agent can have. */
MUST_USE bool member_can_have(const struct run *run, uint32_t agent, const char *thing,
                              struct problem *problem);
/* Emits the members "principal" and "stores", if the run has a principal. */
void members_emit(struct buf *out, const struct run *run);

/* Whether a tool server's settings make it a store. */
bool settings_are_shared(const cJSON *tool);
/* Adds the principal to the "agents" of a run's settings, unless it is there. */
void settings_list_principal(cJSON *settings, struct problem *problem);

#endif
