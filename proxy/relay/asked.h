/* An asked call: a tool call that the agent's harness runs itself, once Cordon has allowed it. */
#ifndef CORDON_PROXY_RELAY_ASKED_H
#define CORDON_PROXY_RELAY_ASKED_H

#include "proxy/gate/proposal.h"
#include "proxy/run/upstreams.h"

/* Finds the tool server under whose name the proposal's tool stands, as in "memory/write", and
 * notes what that means in the proposal. NULL if there is none. */
const struct tool_server *asked_find_server(const struct run *run, struct proposal *proposal);
/* Notes whether the call with this seq, to a store, lacks its result. No entry shows what the agent
 * took from the store until that is posted, so a trace names a blind spot. */
void asked_note_unposted(struct run *run, const struct proposal *proposal, int64_t seq,
                         bool unposted);

#endif
