/* Collecting what waits in an inbox. */
#ifndef CORDON_PROXY_RELAY_INBOX_COLLECT_H
#define CORDON_PROXY_RELAY_INBOX_COLLECT_H

#include "proxy/run/call.h"

/* GET R/inbox */
void collect_messages(struct call *call);

#endif
