/* A message to an agent that has an inbox. It is judged and charged now, and it is judged again and
 * journaled each time it is handed over. */
#ifndef CORDON_PROXY_RELAY_INBOX_POST_H
#define CORDON_PROXY_RELAY_INBOX_POST_H

#include "proxy/run/call.h"

/* Takes over the call. */
void post_to_inbox(struct call *call, uint32_t receiver);

#endif
