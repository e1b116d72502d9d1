/* Leaves out of a list of tools or tasks those that are not the agent's. A reply is read twice for
 * this, perhaps on a worker: once for the names, and again when the loop has looked those up. */
#ifndef CORDON_PROXY_RELAY_MCP_LISTING_H
#define CORDON_PROXY_RELAY_MCP_LISTING_H

#include "proxy/relay/adapter.h"

enum list {
    LIST_TOOLS,
    LIST_TASKS,
    LIST_COUNT
};

/* Starts zeroed. */
struct listing {
    struct {
        size_t count;
        /* For each item a byte that says whether it is hidden, and its name with the NUL. */
        struct buf items;
        struct problem flaw; /* It matters only if the list has to be filtered. */
        bool filtered;
    } lists[LIST_COUNT];
    bool looked_up;
};

void listing_read(struct listing *listing, enum list list, struct span items);
/* On the loop. True if the reply has to be written anew. */
bool listing_look_up(struct listing *listing, const struct relayed *relayed, bool lists_ownerless,
                     struct problem *problem);
/* Emits the list that was read, as a member, less its hidden items. */
void listing_emit(const struct listing *listing, enum list list, struct span items,
                  struct buf *out);
void listing_clear(struct listing *listing);

#endif
