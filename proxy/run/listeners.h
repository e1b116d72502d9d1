/* Requests that stay open until something happens to a run. */
#ifndef CORDON_PROXY_RUN_LISTENERS_H
#define CORDON_PROXY_RUN_LISTENERS_H

#include "journal/store/change.h"

#include <sys/queue.h>

/* Embedded in its owner. When it hears, it may remove any listener, but free none. */
struct listener {
    void (*hear)(struct listener *listener, const struct change *change);
    bool listening;
    LIST_ENTRY(listener) link;
};

LIST_HEAD(listeners, listener);

/* Adding a listener twice, or removing it twice, does nothing. */
void listener_add(struct listeners *list, struct listener *listener);
void listener_remove(struct listener *listener);
/* A listener that is added during this call does not hear the change. */
void listeners_tell(struct listeners *list, const struct change *change);

#endif
