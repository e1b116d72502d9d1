/* Where a run's agents, tool servers, inspector and evaluator are reached. */
#ifndef CORDON_PROXY_RUN_UPSTREAMS_H
#define CORDON_PROXY_RUN_UPSTREAMS_H

#include "proxy/run/run.h"
#include "proxy/run/upstream.h"

/* Each of these has a NULL url when there is no such upstream. */
const struct upstream *upstream_of_agent(const struct run *run, uint32_t agent);
const struct upstream *upstream_of_inspector(const struct run *run);
const struct upstream *upstream_of_evaluator(const struct run *run);
/* NULL, with a problem, when the run has no such server. */
struct tool_server *upstreams_tool(const struct run *run, const char *name,
                                   struct problem *problem);

#endif
