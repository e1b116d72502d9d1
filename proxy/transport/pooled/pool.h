/* Sockets to upstreams, and the pool of those that are idle. */
#ifndef CORDON_PROXY_TRANSPORT_POOLED_POOL_H
#define CORDON_PROXY_TRANSPORT_POOLED_POOL_H

#include "proxy/transport/pooled/origin.h"

struct connection {
    int fd;
    bool reused;

    /* The rest belongs to pool.c. */
    struct timer *step; /* Taken when the socket is ready. NULL while it is idle. */
    struct origin *origin;
    struct watch watch;
    uint32_t events;
    int64_t idle_since;
    LIST_ENTRY(connection) at_origin;
    TAILQ_ENTRY(connection) by_age;
};

/* The origin's latest idle connection that is still open and silent, or NULL. */
struct connection *pool_reuse(struct origin *origin, struct timer *step);
/* Begins to connect. NULL, with errno, on failure. */
struct connection *pool_connect(struct origin *origin, const struct addrinfo *address,
                                struct timer *step);
/* Which epoll events bring on the step. They may be none. */
MUST_USE bool pool_await(struct connection *connection, uint32_t events);
/* Each of these two takes the connection from its user. */
void pool_keep(struct connection *connection);
void pool_discard(struct connection *connection);
void pool_close(void);

#endif
