/* Works out the graph that a decision or a fallback leaves, and each agent's isolation in it. */
#ifndef CORDON_PROXY_DEFENCE_GRAPH_CHANGE_H
#define CORDON_PROXY_DEFENCE_GRAPH_CHANGE_H

#include "proxy/defence/event.h"

/* Works out the entry's `edges`, `removed` and `added`. For CHANGE_REPLACE, `edges` starts as the
 * graph that was asked for. */
void graph_change_plan(struct defence_event *event);
/* Whether the agent holds an admission that would let it out of its present isolation. */
bool agent_is_admitted(const struct run *run, uint32_t agent);
/* Updates and stores the agents' isolations, once the entry is in the journal. */
void graph_change_apply(struct defence_event *event);

#endif
