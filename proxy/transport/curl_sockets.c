#include "proxy/transport/curl_sockets.h"

#include "proxy/transport/transport.h"

#include <stdlib.h>
#include <unistd.h>

struct socket_watch {
    struct watch watch;
    struct timer step;
    uint32_t happened; /* The events that the step will report. */
    curl_socket_t fd;
    uint32_t events;    /* Those that the loop watches for. */
    bool wanted;        /* By libcurl. */
    bool idle;          /* It waits in libcurl's pool. */
    bool is_connection; /* Its closing will be reported, unlike that of a resolver's socket. */
};

static struct {
    struct buf by_fd; /* Of pointers. */
    void (*ready)(curl_socket_t fd, int events);
} sockets;

static void unwatch(struct socket_watch *socket)
{
    if (socket->events != 0)
        loop_unwatch(&socket->watch, socket->fd);
    socket->events = 0;
    timer_stop(&socket->step);
}

static void take_step(struct timer *step)
{
    struct socket_watch *socket = CONTAINER_OF(step, struct socket_watch, step);
    const uint32_t events = socket->happened;

    if (socket->wanted)
        sockets.ready(socket->fd, (events & (EPOLLIN | EPOLLHUP) ? CURL_CSELECT_IN : 0) |
                                      (events & EPOLLOUT ? CURL_CSELECT_OUT : 0) |
                                      (events & EPOLLERR ? CURL_CSELECT_ERR : 0));
    else
        unwatch(socket);
}

static void on_events(struct watch *watch, uint32_t events)
{
    struct socket_watch *socket = CONTAINER_OF(watch, struct socket_watch, watch);

    /* libcurl would take what an idle connection says for the answer to its next request. It
     * sees that one has ended only when nothing is left to read. */
    if (socket->idle) {
        char ignored[16 * 1024];

        shutdown(socket->fd, SHUT_RDWR);
        for (int i = 0; i < 16 && recv(socket->fd, ignored, sizeof ignored, MSG_DONTWAIT) > 0;)
            i++;
    }
    socket->happened = events;
    step_soon(&socket->step);
}

static size_t known_count(void)
{
    return sockets.by_fd.len / sizeof(struct socket_watch *);
}

static struct socket_watch **place_of(size_t fd)
{
    return (struct socket_watch **)(void *)sockets.by_fd.data + fd;
}

/* NULL when memory runs out. */
static struct socket_watch *find(curl_socket_t fd)
{
    struct socket_watch *socket = NULL;

    sockets.by_fd.failed = false;
    while (known_count() <= (size_t)fd && !sockets.by_fd.failed)
        buf_add(&sockets.by_fd, &socket, sizeof(struct socket_watch *));
    if (sockets.by_fd.failed)
        return NULL;
    if ((socket = *place_of((size_t)fd)) == NULL && (socket = malloc(sizeof *socket)) != NULL)
        *socket = (struct socket_watch){.watch.ready = on_events, .step.fire = take_step, .fd = fd};
    return *place_of((size_t)fd) = socket;
}

/* A socket that cannot be watched stalls until its fetch times out. Reporting the failure would
 * make libcurl abandon every transfer. */
static int on_interest(CURL *easy, curl_socket_t fd, int what, void *context, void *state)
{
    uint32_t events = (what & CURL_POLL_IN ? EPOLLIN : 0U) | (what & CURL_POLL_OUT ? EPOLLOUT : 0U);
    struct socket_watch *socket = find(fd);

    (void)easy;
    (void)context;
    (void)state;
    if (socket == NULL)
        return 0;
    socket->wanted = what != CURL_POLL_REMOVE && events != 0;
    socket->idle &= !socket->wanted;
    if (!socket->wanted && !socket->is_connection)
        unwatch(socket);
    else if (socket->wanted && events != socket->events && loop_watch(&socket->watch, fd, events))
        socket->events = events;
    return 0;
}

static int on_open(void *context, curl_socket_t fd, curlsocktype purpose)
{
    struct socket_watch *socket = find(fd);

    (void)context;
    (void)purpose;
    if (socket == NULL)
        return CURL_SOCKOPT_ERROR;
    socket->is_connection = true;
    return CURL_SOCKOPT_OK;
}

static int on_close(void *context, curl_socket_t fd)
{
    struct socket_watch *socket = (size_t)fd < known_count() ? *place_of((size_t)fd) : NULL;

    (void)context;
    if (socket != NULL) {
        unwatch(socket);
        socket->is_connection = socket->wanted = socket->idle = false;
    }
    return close(fd);
}

void sockets_serve(CURLM *multi, void (*ready)(curl_socket_t fd, int events))
{
    sockets.ready = ready;
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, on_interest);
}

void sockets_adopt(CURL *easy)
{
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, on_open);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, on_close);
}

void sockets_note_done(CURL *easy)
{
    curl_socket_t fd = CURL_SOCKET_BAD;
    struct socket_watch *socket;

    curl_easy_getinfo(easy, CURLINFO_ACTIVESOCKET, &fd);
    if (fd == CURL_SOCKET_BAD || (socket = find(fd)) == NULL || socket->wanted)
        return;
    socket->idle = true;
    if (socket->events != EPOLLIN && loop_watch(&socket->watch, fd, EPOLLIN))
        socket->events = EPOLLIN;
}

void sockets_close(void)
{
    for (size_t fd = 0; fd < known_count(); fd++)
        free(*place_of(fd));
    buf_free(&sockets.by_fd);
}
