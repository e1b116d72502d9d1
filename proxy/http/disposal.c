#include "proxy/http/disposal.h"

#include "proxy/http/loop.h"

#include <stdlib.h>

enum {
    LARGE_BYTES = 256 * 1024
};

static void **waiting; /* Each buffer begins with the address of the next. */

static void free_first(void)
{
    void **first = waiting;

    waiting = (void **)*first;
    free((void *)first);
}

static void free_some(struct timer *timer)
{
    while (waiting != NULL) {
        free_first();
        if (!loop_has_time()) {
            timer_start(timer, 0);
            return;
        }
    }
}

void dispose_of(struct buf *buf)
{
    static struct timer timer = {.fire = free_some};

    if (buf->len < LARGE_BYTES || loop_has_time()) {
        buf_free(buf);
        return;
    }
    *(void **)buf->data = (void *)waiting;
    waiting = (void **)buf->data;
    *buf = (struct buf){0};
    if (!timer.running)
        timer_start(&timer, 0);
}

void disposal_finish(void)
{
    while (waiting != NULL)
        free_first();
}
