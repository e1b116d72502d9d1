/* What a cut does to the messages that wait in inboxes. */
#ifndef CORDON_PROXY_DEFENCE_DISCARD_H
#define CORDON_PROXY_DEFENCE_DISCARD_H

#include "proxy/run/run.h"

/* In an enforced run, discards what waits on these edges, each as a dropped delivery. */
void discard_messages(struct run *run, const struct graph *removed);

#endif
