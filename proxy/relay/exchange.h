/* A forwarded request and its reply, each of which takes the way of a message. */
#ifndef CORDON_PROXY_RELAY_EXCHANGE_H
#define CORDON_PROXY_RELAY_EXCHANGE_H

#include "proxy/relay/passage.h"
#include "proxy/run/call.h"

/* Takes over the call. The attempt needs only its kind, and its receiver or tool. `actions`
 * is a tool server's, or NULL. */
void exchange_start(struct call *call, const struct upstream *upstream, const cJSON *actions,
                    const struct attempt *attempt);

#endif
