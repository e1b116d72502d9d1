/* How an MCP client is told of a refusal or a failure. */
#ifndef CORDON_PROXY_RELAY_MCP_REFUSAL_H
#define CORDON_PROXY_RELAY_MCP_REFUSAL_H

#include "proxy/relay/mcp/state.h"

void mcp_word(const struct relayed *relayed, enum stop stop, const struct problem *problem,
              struct wording *out);

#endif
