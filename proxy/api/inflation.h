/* Unpacking a compressed request, so that the gates, the inspector, the digest and the receiver all
 * have the same bytes. */
#ifndef CORDON_PROXY_API_INFLATION_H
#define CORDON_PROXY_API_INFLATION_H

#include "proxy/run/call.h"

/* Whether the request has a body that is still compressed. */
bool inflation_is_needed(const struct request *request);
/* For an agent's call. Replaces the request's body and calls `done` from the loop, or else ends the
 * call with a problem. */
void inflation_start(struct call *call, request_step *done);

#endif
