/* A streamed reply. One event at a time is judged, committed and sent; the next is not taken while
 * the client is behind, which in turn holds the upstream back. */
#ifndef CORDON_PROXY_RELAY_STREAM_H
#define CORDON_PROXY_RELAY_STREAM_H

#include "proxy/relay/protocol.h"

/* Takes over the exchange, whose fetch has begun to stream. False when memory runs out. */
MUST_USE bool stream_start(struct exchange *exchange);
/* Goes on, after anything that may let it or stop it. */
void stream_advance(struct stream *stream);
/* The fetch has ended. */
void stream_exhausted(struct stream *stream);
void stream_free(struct stream *stream); /* Accepts NULL. */

#endif
