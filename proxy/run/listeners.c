#include "proxy/run/listeners.h"

void listener_add(struct listeners *list, struct listener *listener)
{
    if (!listener->listening)
        LIST_INSERT_HEAD(list, listener, link);
    listener->listening = true;
}

void listener_remove(struct listener *listener)
{
    if (listener->listening)
        LIST_REMOVE(listener, link);
    listener->listening = false;
}

void listeners_tell(struct listeners *list, const struct change *change)
{
    for (struct listener *listener = LIST_FIRST(list), *next; listener != NULL; listener = next) {
        next = LIST_NEXT(listener, link);
        if (listener->listening)
            listener->hear(listener, change);
    }
}
