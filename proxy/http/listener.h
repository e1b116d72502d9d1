/* The listening socket. */
#ifndef CORDON_PROXY_HTTP_LISTENER_H
#define CORDON_PROXY_HTTP_LISTENER_H

#include "journal/store/fault.h"
#include "verifier/base/buf.h"

#include <sys/socket.h>

/* Listens on HOST:PORT or [HOST]:PORT, and adds the address as bound to `bound`. -1 on failure. */
MUST_USE int listener_open(const char *address, struct buf *bound, struct fault *fault);

typedef void listener_take(int fd, const struct sockaddr *address, socklen_t len);

/* Hands each new connection to `take`, while `has_room` and the system allow. */
bool listener_start(int fd, int accepts_a_turn, bool (*has_room)(void), listener_take *take);
/* Says that a connection had to give way. For a while after that, a newcomer is taken only once it
 * has sent something, so that it is not pushed out in turn before it could show its token. */
void listener_note_crowding(void);
void listener_stop(void);

#endif
