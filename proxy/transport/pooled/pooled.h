/* The transport for plain HTTP, on llhttp and a pool of sockets. */
#ifndef CORDON_PROXY_TRANSPORT_POOLED_POOLED_H
#define CORDON_PROXY_TRANSPORT_POOLED_POOLED_H

#include "proxy/transport/transport.h"

extern const struct transport pooled_transport;

/* Whether it can carry the fetch. libcurl takes the rest. */
bool pooled_transport_takes(const struct fetch *fetch, const struct fetch_plan *plan);
void pooled_transport_close(void);

#endif
