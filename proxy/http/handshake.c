#include "proxy/http/handshake.h"

#include "proxy/base/limits.h"
#include "proxy/http/internal.h"

#include <poll.h>
#include <sys/socket.h>

static LIST_HEAD(, handshake) awake, asleep;

static void wake(struct watch *watch, uint32_t events)
{
    struct handshake *handshake = CONTAINER_OF(watch, struct handshake, watch);

    (void)events;
    if (!handshake->asleep)
        return;
    handshake->asleep = false;
    LIST_REMOVE(handshake, link);
    LIST_INSERT_HEAD(&awake, handshake, link);
    server_resume_connection(handshake->connection);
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
    LIST_INSERT_HEAD(&awake, handshake, link);
    timer_start(&handshake->deadline, (int64_t)limits.client_timeout_seconds * 1000);
}

bool handshake_end(struct handshake *handshake)
{
    if (handshake->connection == NULL)
        return false;
    handshake->connection = NULL;
    LIST_REMOVE(handshake, link);
    timer_stop(&handshake->deadline);
    loop_unwatch(&handshake->watch, handshake->fd);
    return true;
}

void handshakes_rest(void)
{
    for (struct handshake *each = LIST_FIRST(&awake), *next; each != NULL; each = next) {
        struct pollfd socket = {.fd = each->fd, .events = POLLIN | POLLOUT};

        next = LIST_NEXT(each, link);
        if (poll(&socket, 1, 0) < 0 || (socket.revents & ~POLLOUT) != 0 ||
            !loop_watch(&each->watch, each->fd,
                        EPOLLIN | EPOLLONESHOT | (socket.revents == 0 ? EPOLLOUT : 0U)))
            continue;
        each->asleep = true;
        LIST_REMOVE(each, link);
        LIST_INSERT_HEAD(&asleep, each, link);
        MHD_suspend_connection(each->connection);
    }
}

void handshakes_wake(void)
{
    while (!LIST_EMPTY(&asleep))
        wake(&LIST_FIRST(&asleep)->watch, 0);
}
