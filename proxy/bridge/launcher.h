/* Starts the bridge from a server, and starts it again if it dies. The bridge is a fresh run of the
 * program, so it has none of the server's memory, descriptors or environment. */
#ifndef CORDON_PROXY_BRIDGE_LAUNCHER_H
#define CORDON_PROXY_BRIDGE_LAUNCHER_H

#include "journal/store/fault.h"

#include <cjson/cJSON.h>
#include <sys/types.h>

/* Takes, by tool, what program_resolve gave. The loop must be open. `give_up` is called from the
 * loop if the bridge keeps dying. Children get the `mask` as their umask. */
MUST_USE bool launcher_start(const cJSON *commands, mode_t mask, void (*give_up)(void),
                             struct fault *fault);
/* Waits a few seconds at most for the bridge and its children to end. It need not have started. */
void launcher_stop(void);

#endif
