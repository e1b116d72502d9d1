/* An exchange whose request was forwarded before a rollover has its reply judged after it. */
#ifndef CORDON_PROXY_RELAY_FOLLOW_H
#define CORDON_PROXY_RELAY_FOLLOW_H

#include "proxy/relay/protocol.h"

/* Moves the exchange to the latest run of its line that has both its ends. Its passage must be at
 * rest. False while a rollover is under way: its watcher hears when that is over. */
MUST_USE bool follow_run(struct exchange *exchange);
/* Whether a rollover came while the reply was being judged, which is then to be judged anew. */
bool follow_is_due(const struct exchange *exchange);

#endif
