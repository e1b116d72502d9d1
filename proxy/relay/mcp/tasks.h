/* Finds the tasks that an MCP message names. A task belongs to the agent whose call made it. */
#ifndef CORDON_PROXY_RELAY_MCP_TASKS_H
#define CORDON_PROXY_RELAY_MCP_TASKS_H

#include "proxy/relay/mcp/state.h"

/* What the agent's request does with a task. One that has no owner may be any agent's, so it passes
 * only in a session from before an upgrade, where it may be the agent's own. */
static inline enum id_use mcp_task_use(const struct relayed *relayed)
{
    return is_in_session(relayed) && ((const struct mcp *)relayed->state)->old_session ? ID_NAMED
                                                                                       : ID_USED;
}

/* Adds each task that these parameters, or this result, name. */
void mcp_read_named_tasks(const char *method, struct span params, enum id_use use,
                          struct proposal *out, struct problem *problem);
/* Adds the task that the result of a call creates, if it does. */
void mcp_read_given_task(struct span result, struct proposal *out, struct problem *problem);

#endif
