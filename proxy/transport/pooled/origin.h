/* What an http URL says before its path, parsed once, and the addresses that its host has. */
#ifndef CORDON_PROXY_TRANSPORT_POOLED_ORIGIN_H
#define CORDON_PROXY_TRANSPORT_POOLED_ORIGIN_H

#include "proxy/transport/errand.h"
#include "proxy/transport/transport.h"

#include <netdb.h>

/* Embedded in something that waits for the addresses. */
struct enquirer {
    struct timer *step; /* Taken when the lookup has ended. NULL unless it waits. */
    LIST_ENTRY(enquirer) link;
};

struct origin {
    struct buf host_header;
    struct buf authorization;     /* From the URL's user and password, or empty. */
    LIST_HEAD(, connection) idle; /* These belong to pool.c, the latest first. */
    size_t address_count;         /* 0 if the last lookup failed. */
    size_t preferred;             /* Counts the addresses that have failed. */

    /* The rest belongs to origin.c. */
    struct authority {
        const char *text;
        size_t len;
    } authority;
    size_t users;
    struct timer expiry;
    struct buf host;
    char *port;
    struct addrinfo *addresses;
    int64_t good_until;
    struct errand lookup;
    struct addrinfo *found; /* The lookup's, while that runs. */
    LIST_HEAD(, enquirer) enquirers;
    char text[];
};

/* Holds the URL's origin, and points *rest behind it. NULL when memory runs out. */
MUST_USE struct origin *origin_of(const char *url, const char **rest);
void origin_hold(struct origin *origin);
void origin_release(struct origin *origin);
/* Frees every origin. None may be held. */
void origins_close(void);

/* True if the addresses are up to date or cannot be had. Otherwise the step is taken later. */
MUST_USE bool origin_look_up(struct origin *origin, struct enquirer *enquirer, struct timer *step);
/* The lookup goes on without the enquirer. */
void origin_stop_waiting(struct enquirer *enquirer);
/* Any index will do: the addresses repeat. There must be one. */
const struct addrinfo *origin_address(const struct origin *origin, size_t index);

#endif
