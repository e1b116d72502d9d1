/* Finds the place for each message of a child. Stdio has one stream, and HTTP has one for each call
 * and one for the session. */
#ifndef CORDON_PROXY_BRIDGE_FROM_CHILD_H
#define CORDON_PROXY_BRIDGE_FROM_CHILD_H

#include "proxy/bridge/state.h"

/* As `line` in struct child_events, with a session as the owner. */
void from_child_line(void *owner, const struct buf *line);
/* Looks again for a place for the messages that had none. */
void from_child_retry_unclaimed(struct session *session);

#endif
