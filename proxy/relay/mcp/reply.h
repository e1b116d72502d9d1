/* What an MCP server sends. It is read by its shape, and not by the request that it came with,
 * since a resumed stream repeats the answers to others. */
#ifndef CORDON_PROXY_RELAY_MCP_REPLY_H
#define CORDON_PROXY_RELAY_MCP_REPLY_H

#include "proxy/relay/mcp/state.h"

void mcp_read_head(const struct relayed *relayed, struct proposal *out);
void mcp_read_reply(const struct relayed *relayed, struct span message, struct proposal *out,
                    struct buf *replacement, struct problem *problem);
bool mcp_is_dispensable(const struct relayed *relayed, const struct buf *json, bool is_event);

#endif
