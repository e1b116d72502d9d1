#include "proxy/http/waiting.h"

#include "proxy/base/limits.h"

#include <sys/socket.h>

enum {
    REMINDER_MS = 250
};

/* All wait equally long, so a queue and one timer keep each request's cost constant. */
static TAILQ_HEAD(, waiting) queue = TAILQ_HEAD_INITIALIZER(queue);

static void cut_overdue(struct timer *timer)
{
    struct waiting *first;

    while ((first = TAILQ_FIRST(&queue)) != NULL && first->head_due <= loop_now()) {
        shutdown(first->fd, SHUT_RDWR);
        waiting_got_head(first);
        if (!loop_has_time())
            break;
    }
    if ((first = TAILQ_FIRST(&queue)) != NULL)
        timer_start(timer, first->head_due > loop_now() ? first->head_due - loop_now() : 0);
}

void waiting_for_head(struct waiting *waiting, int fd)
{
    static struct timer timer = {.fire = cut_overdue};
    int64_t patience = (int64_t)limits.client_timeout_seconds * 1000;

    waiting_got_head(waiting);
    waiting->fd = fd;
    waiting->head_due = loop_now() + patience;
    TAILQ_INSERT_TAIL(&queue, waiting, link);
    if (!timer.running)
        timer_start(&timer, patience);
}

void waiting_got_head(struct waiting *waiting)
{
    if (waiting->head_due != 0)
        TAILQ_REMOVE(&queue, waiting, link);
    waiting->head_due = 0;
}

/* This discards nothing, but raises a new edge, on which the library reads to the end. */
static void remind(struct timer *timer)
{
    shutdown(CONTAINER_OF(timer, struct waiting, reminder)->fd, SHUT_RD);
    timer_start(timer, REMINDER_MS);
}

void waiting_in_vain(struct waiting *waiting)
{
    waiting->reminder.fire = remind;
    timer_start(&waiting->reminder, REMINDER_MS);
}

void waiting_end(struct waiting *waiting)
{
    waiting_got_head(waiting);
    timer_stop(&waiting->reminder);
}
