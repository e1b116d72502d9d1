/* An exchange: a request that is forwarded, and its reply. Each is an attempt of its own. */
#ifndef CORDON_PROXY_RELAY_EXCHANGE_H
#define CORDON_PROXY_RELAY_EXCHANGE_H

#include "proxy/run/call.h"
#include "proxy/run/upstreams.h"

/* Each takes over the call. */
void exchange_with_agent(struct call *call, uint32_t receiver);
void exchange_with_tool(struct call *call, const struct tool_server *server);

#endif
