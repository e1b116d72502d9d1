#include "proxy/http/listener.h"

#include "proxy/base/text.h"
#include "proxy/http/loop.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REST_MS = 50,
    FULL_REST_MS = 2,
    CROWDED_MS = 5000,
    /* The kernel takes no more of an answer than this beyond what it can send. That bounds the time
     * of one write, and the memory that an unread answer holds outside any account. */
    UNSENT_BYTES = 128 * 1024,
};

static struct {
    int fd;
    struct watch watch;
    struct timer rest;
    struct timer crowded;
    int accepts_a_turn;
    bool (*has_room)(void);
    listener_take *take;
} listener;

static bool resolve(const char *address, struct addrinfo **out, struct fault *fault)
{
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *colon = strrchr(address, ':');
    int bracket = address[0] == '[';
    char host[NI_MAXHOST];
    int64_t port;
    int status;

    if (colon == NULL || colon - address <= bracket + bracket || !text_to_count(colon + 1, &port) ||
        port > UINT16_MAX)
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "cannot listen on \"%s\": write HOST:PORT, such as 127.0.0.1:7420", address);
    snprintf(host, sizeof host, "%.*s", (int)(colon - address) - 2 * bracket, address + bracket);
    status = getaddrinfo(host, colon + 1, &hints, out);
    return status == 0 || FAULT(fault, FAULT_UNAVAILABLE, "cannot listen on %s: %s", address,
                                gai_strerror(status));
}

static bool describe(int fd, struct buf *bound)
{
    struct sockaddr_storage address = {0};
    socklen_t len = sizeof address;
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];

    if (getsockname(fd, (struct sockaddr *)&address, &len) != 0 ||
        getnameinfo((struct sockaddr *)&address, len, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return false;
    buf_printf(bound, address.ss_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return !bound->failed;
}

int listener_open(const char *address, struct buf *bound, struct fault *fault)
{
    struct addrinfo *found;
    int fd;

    if (!resolve(address, &found, fault))
        return -1;
    fd = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, found->ai_addr, found->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        !describe(fd, bound)) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot listen on %s: %s", address, strerror(errno));
        if (fd >= 0)
            close(fd);
        fd = -1;
    }
    freeaddrinfo(found);
    return fd;
}

static void end_rest(struct timer *timer)
{
    if (!loop_watch(&listener.watch, listener.fd, EPOLLIN))
        timer_start(timer, REST_MS);
}

/* Out of descriptors, libmicrohttpd's own accepting spins if it has no client, and else stops
 * until one leaves. Here newcomers wait in the backlog while the listener rests. */
static void accept_clients(struct watch *watch, uint32_t events)
{
    bool has_room;

    (void)events;
    for (int count = 0; (has_room = listener.has_room()); count++) {
        struct sockaddr_storage address;
        socklen_t len = sizeof address;
        int fd;

        if (count == listener.accepts_a_turn || (count > 0 && !loop_has_time()))
            return;
        fd = accept4(listener.fd, (struct sockaddr *)&address, &len, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            listener.take(fd, (struct sockaddr *)&address, len);
        else if (errno == EAGAIN)
            return;
        else if (errno != ECONNABORTED)
            break;
    }
    loop_unwatch(watch, listener.fd);
    timer_start(&listener.rest, has_room ? REST_MS : FULL_REST_MS);
}

static void defer_accepts(int seconds)
{
    setsockopt(listener.fd, IPPROTO_TCP, TCP_DEFER_ACCEPT, &seconds, sizeof seconds);
}

static void end_crowding(struct timer *timer)
{
    (void)timer;
    defer_accepts(0);
}

void listener_note_crowding(void)
{
    if (!listener.crowded.running)
        defer_accepts(1);
    timer_start(&listener.crowded, CROWDED_MS);
}

bool listener_start(int fd, int accepts_a_turn, bool (*has_room)(void), listener_take *take)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &(int){UNSENT_BYTES}, sizeof(int));
    listener.fd = fd;
    listener.accepts_a_turn = accepts_a_turn;
    listener.crowded.fire = end_crowding;
    listener.watch.ready = accept_clients;
    listener.rest.fire = end_rest;
    listener.has_room = has_room;
    listener.take = take;
    return loop_watch(&listener.watch, fd, EPOLLIN);
}

void listener_stop(void)
{
    timer_stop(&listener.rest);
    timer_stop(&listener.crowded);
    loop_unwatch(&listener.watch, listener.fd);
    close(listener.fd);
}
