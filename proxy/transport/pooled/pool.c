#include "proxy/transport/pooled/pool.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_IDLE = 1024,
    IDLE_MS = 118 * 1000, /* Many servers and routers forget a connection after two minutes. */
};

static void close_old(struct timer *timer);

static struct {
    TAILQ_HEAD(, connection) idle; /* The oldest first. */
    size_t count;
    struct timer timer;
} pool = {.idle = TAILQ_HEAD_INITIALIZER(pool.idle), .timer.fire = close_old};

static void leave_pool(struct connection *connection)
{
    LIST_REMOVE(connection, at_origin);
    TAILQ_REMOVE(&pool.idle, connection, by_age);
    pool.count--;
}

void pool_discard(struct connection *connection)
{
    if (connection->step == NULL)
        leave_pool(connection);
    if (connection->events != 0)
        loop_unwatch(&connection->watch, connection->fd);
    close(connection->fd);
    origin_release(connection->origin);
    free(connection);
}

static void close_idle_since(int64_t time)
{
    for (struct connection *next, *old = TAILQ_FIRST(&pool.idle); old != NULL; old = next) {
        if (old->idle_since > time) {
            timer_start(&pool.timer, old->idle_since - time);
            return;
        }
        next = TAILQ_NEXT(old, by_age);
        pool_discard(old);
    }
    timer_stop(&pool.timer);
}

static void close_old(struct timer *timer)
{
    (void)timer;
    close_idle_since(loop_now() - IDLE_MS);
}

void pool_close(void)
{
    close_idle_since(INT64_MAX);
}

static bool is_quiet(const struct connection *connection)
{
    char byte;

    return recv(connection->fd, &byte, 1, MSG_PEEK) < 0 && errno == EAGAIN;
}

static void on_events(struct watch *watch, uint32_t events)
{
    struct connection *connection = CONTAINER_OF(watch, struct connection, watch);

    (void)events;
    if (connection->step != NULL)
        step_soon(connection->step);
    else if (!is_quiet(connection))
        pool_discard(connection);
}

bool pool_await(struct connection *connection, uint32_t events)
{
    if (events == connection->events)
        return true;
    if (events == 0)
        loop_unwatch(&connection->watch, connection->fd);
    else if (!loop_watch(&connection->watch, connection->fd, events))
        return false;
    connection->events = events;
    return true;
}

/* The loop may not yet have seen that a connection has closed or spoken, so each is asked. */
struct connection *pool_reuse(struct origin *origin, struct timer *step)
{
    for (struct connection *next, *idle = LIST_FIRST(&origin->idle); idle != NULL; idle = next) {
        next = LIST_NEXT(idle, at_origin);
        if (is_quiet(idle)) {
            leave_pool(idle);
            idle->step = step;
            idle->reused = true;
            return idle;
        }
        pool_discard(idle);
    }
    return NULL;
}

struct connection *pool_connect(struct origin *origin, const struct addrinfo *address,
                                struct timer *step)
{
    const int fd = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    struct connection *connection;

    if (fd < 0)
        return NULL;
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if ((connect(fd, address->ai_addr, address->ai_addrlen) != 0 && errno != EINPROGRESS) ||
        (connection = malloc(sizeof *connection)) == NULL) {
        close(fd);
        return NULL;
    }
    *connection =
        (struct connection){.fd = fd, .step = step, .origin = origin, .watch.ready = on_events};
    origin_hold(origin);
    return connection;
}

void pool_keep(struct connection *connection)
{
    if (!pool_await(connection, EPOLLIN)) {
        pool_discard(connection);
        return;
    }
    if (pool.count == MOST_IDLE)
        pool_discard(TAILQ_FIRST(&pool.idle));
    connection->step = NULL;
    connection->idle_since = loop_now();
    LIST_INSERT_HEAD(&connection->origin->idle, connection, at_origin);
    TAILQ_INSERT_TAIL(&pool.idle, connection, by_age);
    pool.count++;
    if (!pool.timer.running)
        timer_start(&pool.timer, IDLE_MS);
}
