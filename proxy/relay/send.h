/* ANY R/agents/{receiver}[/path]: a message from one agent to another. */
#ifndef CORDON_PROXY_RELAY_SEND_H
#define CORDON_PROXY_RELAY_SEND_H

#include "proxy/run/call.h"

void send_message(struct call *call);

#endif
