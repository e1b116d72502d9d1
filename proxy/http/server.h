/* The listening side: libmicrohttpd, driven by the event loop. */
#ifndef CORDON_PROXY_HTTP_SERVER_H
#define CORDON_PROXY_HTTP_SERVER_H

#include "proxy/http/request.h"

/* PEM text for TLS. Both are empty for plain HTTP. */
struct server_identity {
    struct buf chain;
    struct buf key;
};

/* Takes the listening socket, and borrows the identity until it closes. `admit` becomes the owner
 * of each request. */
MUST_USE bool server_start(int listener, const struct server_identity *identity,
                           request_step *admit);
/* From now on, a new connection is closed unread unless `accepts` says otherwise. */
void server_guard(bool (*accepts)(int connection));
/* The longest that the loop may wait before server_run is due, or -1. */
int server_timeout_ms(void);
void server_run(void);
size_t server_connections(void);

/* Interrupts each open request as request_wait says. New ones still reach `admit`. */
void server_begin_stop(void);
bool server_is_stopping(void);
/* After that: whether patient requests have had their time. */
bool server_grace_is_over(void);
/* After that: whether every request is finished, and answered as far as its client will listen. */
bool server_is_done(void);
/* Only when it is done, or was never started. */
void server_close(void);

#endif
