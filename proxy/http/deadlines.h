/* The overall time that a client gets to send a body or to read an answer. The library's own
 * timeout starts again with each byte. */
#ifndef CORDON_PROXY_HTTP_DEADLINES_H
#define CORDON_PROXY_HTTP_DEADLINES_H

#include "proxy/http/request.h"

/* Starts the request's clock afresh, for an answer of this size, or with 0 for its body. */
void deadline_start(struct request *request, size_t answer_bytes);
void deadline_stop(struct request *request);

#endif
