/* A client resumes a call's stream with a GET that names only the last event that it got. To refuse
 * it there, Cordon needs the call's id. So each event's id carries that to the client and back, and
 * Cordon keeps nothing that a restart could lose. */
#ifndef CORDON_PROXY_RELAY_MCP_RESUMPTION_H
#define CORDON_PROXY_RELAY_MCP_RESUMPTION_H

#include "proxy/relay/mcp/state.h"

/* For a request that has been read: has the events of its reply carry its id. */
void mcp_prepare_resumption(struct relayed *relayed, struct problem *problem);
/* For a GET: learns which request it resumes, and gives the server its own event id back. */
void mcp_read_resumption(struct relayed *relayed, struct problem *problem);

#endif
