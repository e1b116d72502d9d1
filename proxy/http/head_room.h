/* libmicrohttpd keeps a request's head and writes its answer's in one block of memory, and closes
 * the connection in silence if they do not both fit. These functions see that they do. */
#ifndef CORDON_PROXY_HTTP_HEAD_ROOM_H
#define CORDON_PROXY_HTTP_HEAD_ROOM_H

#include "proxy/http/request.h"

enum {
    CONNECTION_BYTES = 20 * 1024 /* The size of that block, which is cleared for each request. */
};

/* Keeps the library from indexing a query with many parameters. `query` is the library's copy. */
void head_room_spare_query(struct request *request, char *query);
/* Sets the request's `header_room`. False with a problem if no answer would be sure to fit. */
MUST_USE bool head_room_measure(struct request *request, struct problem *problem);
/* Whether the head has left no room even for a refusal. */
bool head_room_is_gone(const struct request *request);

#endif
