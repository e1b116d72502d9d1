/* A span of OpenTelemetry: one piece of work in a trace, with its times and attributes. It is
 * written as a protocol buffer while it is made, and so borrows nothing. */
#ifndef CORDON_PROXY_TELEMETRY_OTEL_SPAN_H
#define CORDON_PROXY_TELEMETRY_OTEL_SPAN_H

#include "proxy/telemetry/environment.h"
#include "proxy/telemetry/w3c.h"

/* Starts zeroed. One that is not sampled has a context to hand on, and records nothing. */
struct otel_span {
    bool begun;
    bool has_parent;
    struct w3c_context context; /* For its children. */
    struct buf state;           /* The trace's `tracestate`, or empty. */
    struct buf fields;
    uint64_t owner; /* For exporter_add. Its maker sets it. */
};

enum otel_kind {
    OTEL_INTERNAL = 1,
    OTEL_CLIENT = 3,
    OTEL_PRODUCER = 4,
    OTEL_CONSUMER = 5,
};

/* Either text may be NULL, and without a well-formed parent it starts a trace. `began` is by
 * histogram_clock, or 0 for now. */
void otel_begin(struct otel_span *span, const char *traceparent, const char *tracestate,
                double began);
/* The same, within a span that has begun. */
void otel_begin_child(struct otel_span *span, const struct otel_span *parent, double began);
/* Names it "OPERATION TARGET". The target may be NULL. */
void otel_name(struct otel_span *span, enum otel_kind kind, const char *operation,
               const char *target);
/* Any bytes will do for a value. A NULL one is left out. */
void otel_add_text(struct otel_span *span, const char *key, const char *value);
void otel_add_int(struct otel_span *span, const char *key, int64_t value);
/* Links it to another span, if the text is well formed. */
void otel_add_link(struct otel_span *span, const char *traceparent);

/* These two leave it zeroed. The first has it exported, as a failure unless `error` is NULL. */
void otel_end(struct otel_span *span, const char *error);
void otel_discard(struct otel_span *span);

/* NULL if it has none. */
static inline const char *otel_state(const struct otel_span *span)
{
    return span->state.len > 0 ? span->state.data : NULL;
}

#endif
