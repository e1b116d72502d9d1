/* An isolated agent's handshake, ping or listing, written anew in Cordon's words. The agent can
 * then restart and connect while it is isolated, and yet no text of its own reaches the server.
 * Any agent's that is too large to pass with no entry is rebuilt too. */
#ifndef CORDON_PROXY_RELAY_MCP_REBUILD_H
#define CORDON_PROXY_RELAY_MCP_REBUILD_H

#include "proxy/relay/mcp/state.h"

/* Replaces the headers and any body. False, with nothing changed, for a request that would mean
 * something else without the agent's words: a listing's later page. */
bool mcp_rebuild(struct relayed *relayed, struct span params, struct problem *problem);

#endif
