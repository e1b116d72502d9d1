#include "proxy/http/linger.h"

#include "proxy/http/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LINGER_MS = 5000,
    MOST_LINGERING = 256,
};

struct lingering {
    int fd;
    struct watch watch;
    struct timer timer;
    LIST_ENTRY(lingering) link;
};

static LIST_HEAD(, lingering) all;
static size_t count;

static void end(struct lingering *socket)
{
    loop_unwatch(&socket->watch, socket->fd);
    timer_stop(&socket->timer);
    LIST_REMOVE(socket, link);
    count--;
    close(socket->fd);
    free(socket);
}

static void discard(struct watch *watch, uint32_t events)
{
    struct lingering *socket = CONTAINER_OF(watch, struct lingering, watch);
    static char sink[1 << 16];
    ssize_t got = recv(socket->fd, sink, sizeof sink, MSG_DONTWAIT);

    (void)events;
    if (got == 0 || (got < 0 && errno != EAGAIN))
        end(socket);
}

static void expire(struct timer *timer)
{
    end(CONTAINER_OF(timer, struct lingering, timer));
}

void linger_on(int fd)
{
    struct lingering *socket = count < MOST_LINGERING ? calloc(1, sizeof *socket) : NULL;

    if (socket == NULL)
        return;
    *socket = (struct lingering){
        .fd = fcntl(fd, F_DUPFD_CLOEXEC, 0), .watch.ready = discard, .timer.fire = expire};
    LIST_INSERT_HEAD(&all, socket, link);
    count++;
    timer_start(&socket->timer, LINGER_MS);
    if (!loop_watch(&socket->watch, socket->fd, EPOLLIN))
        end(socket);
}

void linger_close_all(void)
{
    for (struct lingering *socket = LIST_FIRST(&all), *next; socket != NULL; socket = next) {
        next = LIST_NEXT(socket, link);
        end(socket);
    }
}
