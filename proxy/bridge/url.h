/* What stands for a command's tool in a run's settings. */
#ifndef CORDON_PROXY_BRIDGE_URL_H
#define CORDON_PROXY_BRIDGE_URL_H

#include "verifier/base/buf.h"

/* Adds the tool's URL, whose protocol is "mcp". It holds no port and no secret, so it is the same
 * at every start. */
void bridge_url(const char *tool, struct buf *out);

#endif
