/* W3C Trace Context: the `traceparent` and `tracestate` that tie a span to its caller's. */
#ifndef CORDON_PROXY_TELEMETRY_W3C_H
#define CORDON_PROXY_TELEMETRY_W3C_H

#include "verifier/base/base.h"

enum {
    TRACEPARENT_SIZE = 56, /* With its NUL. */
    TRACESTATE_MAX = 512,
    W3C_SAMPLED = 1,
    W3C_RANDOM = 2, /* The end of the trace's id is random. */
};

struct w3c_context {
    uint8_t trace_id[16];
    uint8_t span_id[8];
    uint8_t flags;
};

/* These two take NULL for an absent header, and are false for it. */
MUST_USE bool traceparent_read(const char *text, struct w3c_context *out);
/* Whether it is short printable ASCII. Cordon does not read the members of the list. */
bool tracestate_is_fit(const char *text);

/* Returns `out`. */
char *traceparent_write(const struct w3c_context *context, char out[TRACEPARENT_SIZE]);

#endif
