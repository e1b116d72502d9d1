/* What a browser needs before it lets a page of another origin use the API. */
#ifndef CORDON_PROXY_HTTP_CORS_H
#define CORDON_PROXY_HTTP_CORS_H

#include "proxy/http/request.h"

/* Whether a browser asks what its page may send. Such a request has no token. */
bool cors_is_preflight(const struct request *request);
/* Finishes such a request. */
void cors_answer_preflight(struct request *request);
/* Adds the headers that let a page of a trusted origin read the answer. */
void cors_allow(struct request *request);

#endif
