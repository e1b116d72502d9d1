/* The bridge: the process that runs the MCP servers on stdio for `cordon up`. It speaks Streamable
 * HTTP to Cordon, which judges and records that as it does for any other MCP server. */
#ifndef CORDON_PROXY_BRIDGE_BRIDGE_H
#define CORDON_PROXY_BRIDGE_BRIDGE_H

#include "proxy/base/limits.h"
#include "proxy/base/log.h"

#include <sys/types.h>

/* The only argument with which the `cordon` program is the bridge. */
#define BRIDGE_ARGUMENT "--stdio-bridge"

/* All that the bridge is given, beside standard error. */
enum {
    BRIDGE_SETTINGS_FD = 0, /* A file: the struct below, and then the resolved commands as JSON. */
    BRIDGE_LIFELINE_FD = 1, /* As in proxy/transport/bridge_link.h. */
    BRIDGE_LISTENER_FD = 3,
};

struct bridge_settings {
    struct limits limits;
    struct log_settings log;
    mode_t umask; /* The user's, for the children. */
};

/* Serves until the lifeline closes and every child has gone. Returns the exit code. */
int bridge_main(void);

#endif
