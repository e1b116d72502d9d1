/* Finds the tasks that an MCP message names. A task belongs to the agent whose call made it. */
#ifndef CORDON_PROXY_RELAY_MCP_TASKS_H
#define CORDON_PROXY_RELAY_MCP_TASKS_H

#include "proxy/relay/adapter.h"

/* Adds each task that a request or a notification names, as one that the caller must own. */
void mcp_read_used_tasks(const char *method, struct span params, struct proposal *out,
                         struct problem *problem);
/* Adds the task that the result of a call creates, if it does. */
void mcp_read_given_task(struct span result, struct proposal *out, struct problem *problem);
/* Emits the member "tasks", with only the caller's tasks of the list. */
void mcp_emit_own_tasks(const struct relayed *relayed, struct span tasks, struct buf *out,
                        struct problem *problem);

#endif
