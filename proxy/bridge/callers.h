/* The agents that use the bridge, and how they share its room for children. */
#ifndef CORDON_PROXY_BRIDGE_CALLERS_H
#define CORDON_PROXY_BRIDGE_CALLERS_H

#include "proxy/bridge/state.h"

/* Makes the caller if it is new. NULL when memory runs out. */
struct caller *caller_open(const char *team, const char *agent, size_t tools);
/* Steps through the callers, from NULL to NULL. */
struct caller *caller_next(const struct caller *caller);
/* After their sessions are closed and their children have gone. */
void callers_free(void);

/* Whether the caller may start a child. If another has to give way first, *victim is its session.
 */
MUST_USE bool caller_find_room(const struct caller *caller, struct session **victim,
                               struct problem *problem);

#endif
