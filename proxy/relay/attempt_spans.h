/* The OpenTelemetry spans of attempts. A span names what was asked and how it was judged, and never
 * what was said. With no collector, none of this does anything. */
#ifndef CORDON_PROXY_RELAY_ATTEMPT_SPANS_H
#define CORDON_PROXY_RELAY_ATTEMPT_SPANS_H

#include "proxy/relay/adapter.h"
#include "proxy/relay/attempt.h"

/* Begins its span in the trace of its request, for an owner that needs the context early. */
void attempt_span_begin(struct attempt *attempt);
/* For an attempt that is done. The span of a request that is now forwarded stays open. */
void attempt_span_conclude(struct attempt *attempt);

/* Whether the span of a forwarded request takes the place of this header of the caller's. */
bool attempt_span_replaces(const struct attempt *request, const char *header);
/* Makes whatever the upstream does a child of that span. */
void attempt_span_hand_on(const struct attempt *request, struct fetch *fetch);
/* Ends it, once the reply is over. */
void attempt_span_end_exchange(struct attempt *request, bool caller_left);

#endif
