/* The sequencer appends to the store's log, off the message path: the leaves that runs have left
 * pending, a checkpoint of each open run that has grown, and those that exports ask for. Every node
 * runs one. */
#ifndef CORDON_PROXY_LOG_SEQUENCER_H
#define CORDON_PROXY_LOG_SEQUENCER_H

#include "journal/log/sequence.h"
#include "proxy/run/listeners.h"

/* Embedded in whatever waits for the sequencer. */
struct sequencer_waiter {
    void (*done)(struct sequencer_waiter *waiter, const struct fault *fault);
    struct wanted_leaf wanted; /* With no run, it waits only for the leaves that are pending. */
    STAILQ_ENTRY(sequencer_waiter) link;
};

void sequencer_start(void);
/* After the last request. The first call starts a last pass, which keeps the pools busy. */
void sequencer_stop(void);

/* The head as this node last read it. Its origin is empty until then. Another node may have gone
 * further since, and after a restore of the database it goes back. */
const struct tree_head *sequencer_head(void);
/* The listener hears NULL whenever that head has changed. */
void sequencer_listen(struct listener *listener);
/* Calls the waiter, never at once, when each act that is committed by now has its leaf. */
void sequencer_await(struct sequencer_waiter *waiter);

#endif
