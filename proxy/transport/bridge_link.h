/* How a server reaches the bridge, the process that runs the MCP servers on stdio. */
#ifndef CORDON_PROXY_TRANSPORT_BRIDGE_LINK_H
#define CORDON_PROXY_TRANSPORT_BRIDGE_LINK_H

#include "verifier/base/base.h"

/* A tool's name follows. No name server answers for this host, and none is asked. */
#define BRIDGE_URL "http://stdio.invalid/"

#endif
