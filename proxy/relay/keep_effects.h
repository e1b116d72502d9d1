/* What an attempt adds to its run's kept content, beyond the bodies of its entries. */
#ifndef CORDON_PROXY_RELAY_KEEP_EFFECTS_H
#define CORDON_PROXY_RELAY_KEEP_EFFECTS_H

#include "proxy/relay/attempt.h"

/* Call it once the attempt's entries are appended, and then content_take_loan. */
void keep_after_outcome(struct attempt *attempt);

#endif
