/* Removing messages from inboxes, a bounded batch to a commit: those that a cut has made dead, each
 * with its entry, those that are acknowledged, those of a sealed run, and loose bodies. */
#ifndef CORDON_PROXY_RUN_INBOX_DRAIN_H
#define CORDON_PROXY_RUN_INBOX_DRAIN_H

#include "proxy/run/run.h"

/* In an enforced run, makes what waits on these edges dead, and journals the first batch of it. */
void inbox_cut(struct run *run, const struct graph *removed);
/* Erases the first batch of what waits in a run that has just been sealed. */
void inbox_seal(struct run *run);
/* Removes the agent's messages up to this id. False if some are left, or the inbox is still
 * being loaded: the listener then hears when to ask again, or there is a problem. */
MUST_USE bool inbox_acknowledge(struct run *run, uint32_t agent, int64_t id,
                                struct listener *listener, struct problem *problem);

/* Goes on with whatever is left to remove. */
void inbox_drain(struct run *run);
/* Whether nothing is left but acknowledgements, as a seal and a rollover require. */
bool inbox_is_drained(const struct run *run);
/* Whether the store may still have work for a run that leaves memory. */
bool inbox_was_draining(const struct run *run);
/* Calls the waiter in the turn in which that holds, or with false. Sends to inboxes wait meanwhile,
 * so that the work cannot grow without end. */
void inbox_await_drain(struct run *run, struct waiter *waiter);
/* Says why a wait has ended with false. */
void inbox_drain_failed(const struct run *run, struct problem *problem);
/* Leaves the rest to the next owner of each run, so that the server can stop. */
void inbox_drain_stop(void);

#endif
