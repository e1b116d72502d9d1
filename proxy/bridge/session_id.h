/* A session's id: random digits, then the protocol version and what the client offers, as in
 * "9f...c2.2025-11-25.s-". Another bridge can open the session again from that alone. */
#ifndef CORDON_PROXY_BRIDGE_SESSION_ID_H
#define CORDON_PROXY_BRIDGE_SESSION_ID_H

#include "proxy/bridge/state.h"

/* From the params of `initialize`. False when the system has no randomness. */
MUST_USE bool session_id_make(struct span params, char id[SESSION_ID_SIZE]);
/* Writes params for `initialize`. False if no bridge made the id. */
MUST_USE bool session_id_read(const char *id, struct buf *params);

#endif
