#include "proxy/http/handshake.h"

#include "proxy/base/limits.h"
#include "proxy/http/internal.h"

#include <poll.h>
#include <sys/socket.h>

enum {
    STEPS_A_TURN = 4 /* Each may cost a signature. */
};

TAILQ_HEAD(handshakes, handshake);

static struct handshakes awake = TAILQ_HEAD_INITIALIZER(awake),
                         asleep = TAILQ_HEAD_INITIALIZER(asleep), due = TAILQ_HEAD_INITIALIZER(due);

static void move(struct handshake *handshake, struct handshakes *list)
{
    if (handshake->list != NULL)
        TAILQ_REMOVE(handshake->list, handshake, link);
    if ((handshake->list = list) != NULL)
        TAILQ_INSERT_TAIL(list, handshake, link);
}

static void resume(struct handshake *handshake)
{
    move(handshake, &awake);
    server_resume_connection(handshake->connection, true);
}

static void wake(struct watch *watch, uint32_t events)
{
    struct handshake *handshake = CONTAINER_OF(watch, struct handshake, watch);

    (void)events;
    if (handshake->list == &asleep)
        move(handshake, &due);
}

bool handshakes_are_due(void)
{
    return !TAILQ_EMPTY(&due);
}

void handshakes_continue(void)
{
    for (int steps = 0; steps < STEPS_A_TURN && handshakes_are_due(); steps++)
        resume(TAILQ_FIRST(&due));
}

/* The library does not time a suspended connection out. */
static void expire(struct timer *timer)
{
    shutdown(CONTAINER_OF(timer, struct handshake, deadline)->fd, SHUT_RDWR);
}

void handshake_begin(struct handshake *handshake, struct MHD_Connection *connection, int fd)
{
    *handshake = (struct handshake){
        .connection = connection, .fd = fd, .watch.ready = wake, .deadline.fire = expire};
    move(handshake, &awake);
    timer_start(&handshake->deadline, (int64_t)limits.client_timeout_seconds * 1000);
}

bool handshake_end(struct handshake *handshake)
{
    if (handshake->connection == NULL)
        return false;
    handshake->connection = NULL;
    move(handshake, NULL);
    timer_stop(&handshake->deadline);
    loop_unwatch(&handshake->watch, handshake->fd);
    return true;
}

void handshakes_rest(void)
{
    for (struct handshake *each = TAILQ_FIRST(&awake), *next; each != NULL; each = next) {
        struct pollfd socket = {.fd = each->fd, .events = POLLIN | POLLOUT};

        next = TAILQ_NEXT(each, link);
        if (poll(&socket, 1, 0) < 0 || (socket.revents & ~POLLOUT) != 0 ||
            !loop_watch(&each->watch, each->fd,
                        EPOLLIN | EPOLLONESHOT | (socket.revents == 0 ? EPOLLOUT : 0U)))
            continue;
        move(each, &asleep);
        MHD_suspend_connection(each->connection);
    }
}

void handshakes_wake(void)
{
    while (!TAILQ_EMPTY(&asleep))
        resume(TAILQ_FIRST(&asleep));
    while (!TAILQ_EMPTY(&due))
        resume(TAILQ_FIRST(&due));
}
