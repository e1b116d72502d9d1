/* The transport on libcurl, which is driven by the event loop. */
#ifndef CORDON_PROXY_TRANSPORT_CURL_H
#define CORDON_PROXY_TRANSPORT_CURL_H

#include "proxy/transport/transport.h"

extern const struct transport curl_transport;

/* As fetch_open and fetch_close. */
MUST_USE bool curl_transport_open(const char *ca_file);
void curl_transport_close(void);

#endif
