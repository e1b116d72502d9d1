/* An asked call: a tool call that the agent's harness runs itself, once Cordon has allowed it. */
#ifndef CORDON_PROXY_RELAY_ASKED_H
#define CORDON_PROXY_RELAY_ASKED_H

#include "proxy/gate/proposal.h"
#include "proxy/run/upstreams.h"

/* Finds the tool server under whose name the proposal's tool stands, as in "memory/write", and
 * notes what that means in the proposal. NULL if there is none. */
const struct tool_server *asked_find_server(const struct run *run, struct proposal *proposal);

#endif
