/* From a decision or a fallback to the new graph, and to each agent's standing in it. */
#ifndef CORDON_PROXY_DEFENCE_SHIFT_H
#define CORDON_PROXY_DEFENCE_SHIFT_H

#include "proxy/defence/draft.h"

/* Works out the entry's `edges`, `removed` and `added`. For SHIFT_REPLACE, `edges` starts as the
 * graph that was asked for. */
void shift_plan(struct draft *draft);
/* Whether the agent holds an admission that would let it out of its present isolation. */
bool shift_admits(const struct run *run, uint32_t agent);
/* Once the entry is in the journal. */
void shift_settle(struct draft *draft);

#endif
