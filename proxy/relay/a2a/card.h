/* Rewrites an agent card, so that each way to the agent that it shows leads through the proxy. */
#ifndef CORDON_PROXY_RELAY_A2A_CARD_H
#define CORDON_PROXY_RELAY_A2A_CARD_H

#include "proxy/relay/adapter.h"

/* Emits the new card under the key. */
void a2a_rewrite_card(const struct relayed *relayed, struct span original, struct buf *out,
                      const char *key, struct problem *problem);

#endif
