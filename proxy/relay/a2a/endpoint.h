/* From an endpoint that an agent's card names to a path below its base URL, and back. */
#ifndef CORDON_PROXY_RELAY_A2A_ENDPOINT_H
#define CORDON_PROXY_RELAY_A2A_ENDPOINT_H

#include "proxy/relay/adapter.h"

/* Adds what follows the base URL for an endpoint that is not outside the agent's `url`. Only the
 * path counts, since an agent seldom knows the host by which the proxy reaches it. */
bool a2a_publish_endpoint(const char *url, const char *endpoint, bool is_rest, struct buf *out);
/* Points a request at the endpoint that its path stands for. It may keep the URL in `url`. */
void a2a_resolve_endpoint(struct relayed *relayed, struct buf *url);
/* Whether a JSON-RPC request may go with this query, which may be NULL. */
bool a2a_query_suits_rpc(const char *query);
/* Whether a JSON-RPC request may go to a path whose end looks like that of a REST operation. */
bool a2a_path_suits_rpc(const char *end, struct span request);

#endif
