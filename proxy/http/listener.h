/* The listening socket. */
#ifndef CORDON_PROXY_HTTP_LISTENER_H
#define CORDON_PROXY_HTTP_LISTENER_H

#include "journal/fault.h"
#include "verifier/buf.h"

/* Listens on HOST:PORT or [HOST]:PORT, and adds the address as bound to `bound`. -1 on failure. */
MUST_USE int listener_open(const char *address, struct buf *bound, struct fault *fault);

#endif
