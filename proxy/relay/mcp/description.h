/* What OpenTelemetry's span of an MCP call says of it. */
#ifndef CORDON_PROXY_RELAY_MCP_DESCRIPTION_H
#define CORDON_PROXY_RELAY_MCP_DESCRIPTION_H

#include "proxy/relay/mcp/state.h"
#include "proxy/relay/rpc.h"

/* These two are for the adapter's readers, which may run on a worker. They find no fault with a
 * message, and with no collector they do nothing. */
void mcp_note_request(struct mcp *mcp, const struct rpc *rpc);
void mcp_note_reply(struct mcp *mcp, const struct rpc *rpc);

void mcp_describe(const struct relayed *relayed, struct description *out);

#endif
