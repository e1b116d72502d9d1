/* This node's place among those that share a store. It owns runs only while it holds a lease,
 * which it gives up before the others may end it. On a store of its own it needs none. */
#ifndef CORDON_PROXY_RUN_LEASE_H
#define CORDON_PROXY_RUN_LEASE_H

#include "journal/store/store.h"
#include "proxy/run/listeners.h"

/* Takes the first lease. `url` is where the other nodes reach this one. `lost` must stop all that
 * the node does as an owner. Call lease_close whether this succeeds or not. */
MUST_USE bool lease_open(const char *place, const char *url, void (*lost)(void),
                         struct fault *fault);
/* Hands this node's runs to the others at once. */
void lease_close(void);

bool lease_is_needed(void);
/* This node's id, or 0 without a lease. */
int64_t lease_node(void);
/* Whether it may own runs. */
bool lease_holds(void);
/* Calls `lost` if the lease has run out: as it has, when the process wakes from a long freeze. */
void lease_check(void);

/* Whether a run with this owner belongs to another node. */
bool lease_is_foreign(int64_t owner);
/* NULL for a node that has gone, or has only just come. Valid for this turn of the loop. */
const char *lease_url_of(int64_t node);
/* The listener hears NULL whenever a node has come or gone, this one included. */
void lease_listen(struct listener *listener);

#endif
