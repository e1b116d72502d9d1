#include "proxy/http/loop.h"

#include <errno.h>
#include <limits.h>
#include <time.h>
#include <unistd.h>

TAILQ_HEAD(timers, timer);

static struct {
    int epoll;
    int64_t now;
    void (*guard)(void);
    struct timers timers; /* Soonest first. */
    struct epoll_event ready[256];
    int ready_count;
} loop = {.epoll = -1, .timers = TAILQ_HEAD_INITIALIZER(loop.timers)};

static void read_clock(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    loop.now = now.tv_sec * 1000 + now.tv_nsec / 1000000;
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
    const struct timer *first = TAILQ_FIRST(&loop.timers);
    int64_t bound = timeout_ms < 0 ? INT_MAX : timeout_ms;

    if (first == NULL || first->due - loop.now > bound)
        return timeout_ms;
    return first->due > loop.now ? (int)(first->due - loop.now) : 0;
}

void loop_turn(int timeout_ms)
{
    struct timer *timer;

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
    /* Bounded, so that timers which restart themselves at once cannot starve the descriptors. */
    for (int fired = 0; fired < 4096; fired++) {
        call_guard();
        if ((timer = TAILQ_FIRST(&loop.timers)) == NULL || timer->due > loop.now)
            break;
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

/* Nearly all timers are either immediate or as long as the last one, so the search for the place
 * starts from the nearer end and is short. */
void timer_start(struct timer *timer, int64_t delay_ms)
{
    struct timer *before;
    struct timer *after;

    timer_stop(timer);
    timer->running = true;
    timer->due = loop.now + delay_ms;
    before = TAILQ_LAST(&loop.timers, timers);
    after = TAILQ_FIRST(&loop.timers);
    if (before == NULL || before->due <= timer->due) {
        TAILQ_INSERT_TAIL(&loop.timers, timer, link);
        return;
    }
    if (timer->due - after->due < before->due - timer->due) {
        while (after->due <= timer->due)
            after = TAILQ_NEXT(after, link);
    } else {
        for (; before != NULL && before->due > timer->due;
             before = TAILQ_PREV(before, timers, link))
            after = before;
    }
    TAILQ_INSERT_BEFORE(after, timer, link);
}

void timer_stop(struct timer *timer)
{
    if (timer->running)
        TAILQ_REMOVE(&loop.timers, timer, link);
    timer->running = false;
}
