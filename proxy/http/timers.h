/* The running timers, soonest first: a pairing heap, so that no change needs memory or a search. */
#ifndef CORDON_PROXY_HTTP_TIMERS_H
#define CORDON_PROXY_HTTP_TIMERS_H

#include "verifier/base/base.h"

/* Starts zeroed but for `fire`, embedded in its owner. It must be stopped before that is freed. */
struct timer {
    void (*fire)(struct timer *timer);
    bool running;
    int64_t due;
    uint64_t order; /* Timers that are due together fire in the order of their starts. */
    struct timer *child, *next;
    struct timer *previous; /* The sibling before it, or the parent of a first child. */
};

/* NULL when none is running. */
struct timer *timers_first(void);
/* The timer must not be running. */
void timers_add(struct timer *timer, int64_t due);
void timer_stop(struct timer *timer);

#endif
