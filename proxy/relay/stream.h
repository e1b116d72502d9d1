/* A streamed reply. One event at a time is judged, committed and sent. The next is not taken while
 * the client is behind, which in turn holds the upstream back. */
#ifndef CORDON_PROXY_RELAY_STREAM_H
#define CORDON_PROXY_RELAY_STREAM_H

#include "proxy/relay/reply.h"

/* Takes over a reply whose fetch has begun to stream, and whose attempt is waiting. */
void stream_start(struct reply *reply);
/* Goes on, after the fetch has brought more or has ended. */
void stream_advance(struct stream *stream);
void stream_free(struct stream *stream); /* Accepts NULL. */

#endif
