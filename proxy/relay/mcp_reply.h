/* What an MCP server sends. It is judged by its shape, and not by the request that it came with,
 * since a resumed stream repeats the answers to others. */
#ifndef CORDON_PROXY_RELAY_MCP_REPLY_H
#define CORDON_PROXY_RELAY_MCP_REPLY_H

#include "proxy/relay/protocol.h"

void mcp_read_reply(struct exchange *exchange, struct span message, struct buf *replacement,
                    struct problem *problem);

#endif
