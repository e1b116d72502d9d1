#include "proxy/http/loop.h"

#include <errno.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

enum {
    MS = 1000 * 1000, /* In nanoseconds. */
    TURN_NS = 2 * MS,
    /* The server writes the answers later in the turn, so their number is bounded too. */
    TURN_PIECES = 512,
    /* However long a turn has been, so many timers fire, unless they take this long themselves. */
    LEAST_TIMERS = 4,
    LEAST_TIMERS_NS = MS / 2,
};

static struct {
    int epoll;
    int64_t now;
    void (*guard)(void);
    int64_t began; /* This turn, in nanoseconds. */
    unsigned pieces;
    int64_t unmeasured; /* The length of the turns since the processor's clock was read. */
    int64_t processor;
    int64_t longest;
    struct epoll_event ready[256];
    int ready_count;
} loop = {.epoll = -1};

static int64_t nanoseconds(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static void read_clock(void)
{
    loop.began = nanoseconds(CLOCK_MONOTONIC);
    loop.now = loop.began / MS;
    loop.pieces = 0;
}

/* Reading the processor's clock is a system call, so short turns are measured together. */
static void measure_turn(void)
{
    int64_t processor;

    loop.unmeasured += nanoseconds(CLOCK_MONOTONIC) - loop.began;
    if (loop.unmeasured < MS && loop.processor != 0)
        return;
    processor = nanoseconds(CLOCK_THREAD_CPUTIME_ID);
    /* The waits between those turns used the processor too, but they are no part of a turn. */
    if (loop.unmeasured > processor - loop.processor)
        loop.unmeasured = processor - loop.processor;
    if (loop.processor != 0 && loop.unmeasured > loop.longest)
        loop.longest = loop.unmeasured;
    loop.processor = processor;
    loop.unmeasured = 0;
}

double loop_longest_turn_seconds(void)
{
    return (double)loop.longest / MS / 1000;
}

bool loop_has_time(void)
{
    return ++loop.pieces <= TURN_PIECES && nanoseconds(CLOCK_MONOTONIC) - loop.began < TURN_NS;
}

bool loop_open(void)
{
    read_clock();
    loop.epoll = epoll_create1(EPOLL_CLOEXEC);
    return loop.epoll >= 0;
}

void loop_close(void)
{
    if (loop.epoll >= 0)
        close(loop.epoll);
}

void loop_guard(void (*guard)(void))
{
    loop.guard = guard;
}

static void call_guard(void)
{
    if (loop.guard != NULL)
        loop.guard();
}

int64_t loop_now(void)
{
    return loop.now;
}

static int until_next_timer(int timeout_ms)
{
    const struct timer *first = timers_first();
    int64_t bound = timeout_ms < 0 ? INT_MAX : timeout_ms;

    if (first == NULL || first->due - loop.now > bound)
        return timeout_ms;
    return first->due > loop.now ? (int)(first->due - loop.now) : 0;
}

void loop_turn(int timeout_ms)
{
    struct timer *timer;

    measure_turn();
    loop.ready_count =
        epoll_wait(loop.epoll, loop.ready, COUNT_OF(loop.ready), until_next_timer(timeout_ms));
    read_clock();
    for (int i = 0; i < loop.ready_count; i++) {
        struct watch *watch;

        call_guard();
        if ((watch = loop.ready[i].data.ptr) != NULL)
            watch->ready(watch, loop.ready[i].events);
    }
    loop.ready_count = 0;
    for (int64_t fired = 0, began = 0;; fired++) {
        call_guard();
        if ((timer = timers_first()) == NULL || timer->due > loop.now ||
            (fired > 0 && !loop_has_time() &&
             (fired >= LEAST_TIMERS || nanoseconds(CLOCK_MONOTONIC) - began > LEAST_TIMERS_NS)))
            break;
        began = fired == 0 ? nanoseconds(CLOCK_MONOTONIC) : began;
        timer_stop(timer);
        timer->fire(timer);
    }
}

bool loop_watch(struct watch *watch, int fd, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = watch};

    return epoll_ctl(loop.epoll, EPOLL_CTL_ADD, fd, &event) == 0 ||
           (errno == EEXIST && epoll_ctl(loop.epoll, EPOLL_CTL_MOD, fd, &event) == 0);
}

void loop_unwatch(struct watch *watch, int fd)
{
    epoll_ctl(loop.epoll, EPOLL_CTL_DEL, fd, NULL);
    for (int i = 0; i < loop.ready_count; i++) {
        if (loop.ready[i].data.ptr == watch)
            loop.ready[i].data.ptr = NULL;
    }
}

void timer_start(struct timer *timer, int64_t delay_ms)
{
    timer_stop(timer);
    timers_add(timer, loop.now + delay_ms);
}
