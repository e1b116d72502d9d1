/* The event loop. There is one, and its thread owns all run state. */
#ifndef CORDON_PROXY_HTTP_LOOP_H
#define CORDON_PROXY_HTTP_LOOP_H

#include "proxy/http/timers.h"

#include <sys/epoll.h>
#include <sys/queue.h>

/* Embedded in its owner. It must be stopped before that is freed. */
struct watch {
    void (*ready)(struct watch *watch, uint32_t events);
};

MUST_USE bool loop_open(void);
void loop_close(void);
/* Waits at most `timeout_ms` (-1 for no bound), then calls each ready watch and each due timer. */
void loop_turn(int timeout_ms);
/* From now on, `guard` is called before each watch and each timer. */
void loop_guard(void (*guard)(void));
/* Milliseconds on a clock that never jumps, as of this turn. */
int64_t loop_now(void);
/* Whether this turn has room for one more piece of work on an agent's behalf. If not, the work
 * should wait for a timer with no delay, so that a cut which has arrived meanwhile comes first. */
bool loop_has_time(void);
/* The processor time of the longest turn so far. It may be up to a millisecond too high. */
double loop_longest_turn_seconds(void);

/* Starts watching the descriptor for epoll events, or changes which. */
MUST_USE bool loop_watch(struct watch *watch, int fd, uint32_t events);
void loop_unwatch(struct watch *watch, int fd);

/* Restarts a running timer. A delay of 0 means as soon as the caller has returned to the loop. */
void timer_start(struct timer *timer, int64_t delay_ms);

#endif
