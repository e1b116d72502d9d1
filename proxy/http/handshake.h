/* With epoll, libmicrohttpd 0.9.75 retries an unfinished TLS handshake without pause, so one slow
 * client would take a whole processor. Until its first request, a TLS connection is therefore
 * suspended whenever it has nothing to read. */
#ifndef CORDON_PROXY_HTTP_HANDSHAKE_H
#define CORDON_PROXY_HTTP_HANDSHAKE_H

#include "proxy/http/loop.h"

/* Starts zeroed, embedded in its connection's state. All of it is private. */
struct handshake {
    struct MHD_Connection *connection;
    int fd;
    struct handshakes *list;
    struct watch watch;
    struct timer deadline;
    TAILQ_ENTRY(handshake) link;
};

/* Only this module may watch the socket until the end. */
void handshake_begin(struct handshake *handshake, struct MHD_Connection *connection, int fd);
/* False if none was under way. */
bool handshake_end(struct handshake *handshake);
/* Whether any has something to read, and waits for its turn. */
bool handshakes_are_due(void);
/* Before each run of the library: lets a few of those go on. */
void handshakes_continue(void);
/* After each run of the library. */
void handshakes_rest(void);
/* Before the library stops. */
void handshakes_wake(void);

#endif
