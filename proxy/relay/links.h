/* The links in a reply's headers. One that leads below the upstream's url is made to lead there
 * through the proxy, since the caller has neither a way to the upstream nor its credentials. */
#ifndef CORDON_PROXY_RELAY_LINKS_H
#define CORDON_PROXY_RELAY_LINKS_H

#include "proxy/http/headers.h"
#include "proxy/relay/adapter.h"

/* Adds the header to a list, with any such link rewritten. */
void links_add_header(const struct relayed *relayed, struct header_field field, struct buf *out);

#endif
