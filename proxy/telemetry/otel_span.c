#include "proxy/telemetry/otel_span.h"

#include "journal/histogram.h"
#include "proxy/telemetry/exporter.h"
#include "proxy/telemetry/otlp.h"

#include <sodium.h>
#include <time.h>

enum {
    USUAL_BYTES = 500,
    RANDOM_ID_BYTES = 7, /* So many at the end of a trace's id decide whether it is sampled. */
    STATUS_ERROR = 2,
};

/* One call to the system serves many ids. */
static void fill_randomly(uint8_t *id, size_t len)
{
    static uint8_t pool[256];
    static size_t left;

    if (left < len)
        randombytes_buf(pool, left = sizeof pool);
    left -= len;
    memcpy(id, pool + left, len);
}

static uint64_t nanoseconds_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* It goes by the id alone, so every node keeps the same traces. */
static bool is_within_ratio(const struct w3c_context *context)
{
    uint64_t number = 0;

    for (size_t i = sizeof context->trace_id - RANDOM_ID_BYTES; i < sizeof context->trace_id; i++)
        number = number << 8 | context->trace_id[i];
    return number < (uint64_t)(otel_settings.ratio * (double)(UINT64_C(1) << 8 * RANDOM_ID_BYTES));
}

static bool records(const struct otel_span *span)
{
    return (span->context.flags & W3C_SAMPLED) != 0;
}

static void add_ids(struct buf *out, const struct w3c_context *context)
{
    protobuf_add_bytes(out, OTLP_TRACE_ID, context->trace_id, sizeof context->trace_id);
    protobuf_add_bytes(out, OTLP_SPAN_ID, context->span_id, sizeof context->span_id);
}

/* The children of a span that is not sampled get its parent for theirs, which may be known. */
static void begin(struct otel_span *span, const struct w3c_context *parent, const char *state,
                  double began)
{
    struct w3c_context *own = &span->context;
    struct buf *out = &span->fields;

    *span = (struct otel_span){.begun = true, .has_parent = parent != NULL};
    if (parent != NULL)
        *own = *parent;
    else
        fill_randomly(own->trace_id, sizeof own->trace_id);
    if (parent == NULL || !otel_settings.follows_parent)
        own->flags = (own->flags & W3C_RANDOM) | (is_within_ratio(own) ? W3C_SAMPLED : 0);
    if (parent == NULL || records(span))
        fill_randomly(own->span_id, sizeof own->span_id);
    if (parent != NULL && tracestate_is_fit(state))
        buf_add_text(&span->state, state);
    if (!records(span))
        return;
    buf_reserve(out, USUAL_BYTES);
    add_ids(out, own);
    if (parent != NULL)
        protobuf_add_bytes(out, OTLP_SPAN_PARENT_ID, parent->span_id, sizeof parent->span_id);
    if (span->state.len > 0)
        protobuf_add_bytes(out, OTLP_SPAN_STATE, span->state.data, span->state.len);
    protobuf_add_fixed64(out, OTLP_SPAN_START,
                         nanoseconds_now() -
                             (began > 0 ? (uint64_t)((histogram_clock() - began) * 1e9) : 0));
}

void otel_begin(struct otel_span *span, const char *traceparent, const char *tracestate,
                double began)
{
    struct w3c_context parent;

    begin(span, traceparent_read(traceparent, &parent) ? &parent : NULL, tracestate, began);
}

void otel_begin_child(struct otel_span *span, const struct otel_span *parent, double began)
{
    begin(span, &parent->context, otel_state(parent), began);
}

void otel_name(struct otel_span *span, enum otel_kind kind, const char *operation,
               const char *target)
{
    char name[4 * OTLP_TEXT_MAX];
    char *end = name;

    if (!records(span))
        return;
    /* Each part keeps more than fits, so that protobuf_add_text makes the cut. */
    end = mempcpy(end, operation, strnlen(operation, sizeof name / 3));
    if (target != NULL && *target != '\0') {
        *end++ = ' ';
        end = mempcpy(end, target, strnlen(target, sizeof name / 3));
    }
    *end = '\0';
    protobuf_add_text(&span->fields, OTLP_SPAN_NAME, name, OTLP_TEXT_MAX);
    protobuf_add_varint(&span->fields, OTLP_SPAN_KIND, kind);
}

void otel_add_text(struct otel_span *span, const char *key, const char *value)
{
    if (records(span) && value != NULL)
        otlp_add_attribute(&span->fields, OTLP_SPAN_ATTRIBUTE, key, value, 0);
}

void otel_add_int(struct otel_span *span, const char *key, int64_t value)
{
    if (records(span))
        otlp_add_attribute(&span->fields, OTLP_SPAN_ATTRIBUTE, key, NULL, value);
}

void otel_add_link(struct otel_span *span, const char *traceparent)
{
    struct w3c_context other;
    size_t link;

    if (!records(span) || !traceparent_read(traceparent, &other))
        return;
    link = protobuf_open(&span->fields, OTLP_SPAN_LINK);
    add_ids(&span->fields, &other);
    protobuf_close(&span->fields, link);
}

void otel_end(struct otel_span *span, const char *error)
{
    struct buf *out = &span->fields;

    if (records(span) && error != NULL) {
        const size_t status = protobuf_open(out, OTLP_SPAN_STATUS);

        protobuf_add_varint(out, OTLP_STATUS_CODE, STATUS_ERROR);
        protobuf_close(out, status);
        otel_add_text(span, "error.type", error);
    }
    if (records(span)) {
        protobuf_add_fixed64(out, OTLP_SPAN_END, nanoseconds_now());
        exporter_add(out, span->owner);
    }
    otel_discard(span);
}

void otel_discard(struct otel_span *span)
{
    buf_free(&span->state);
    buf_free(&span->fields);
    *span = (struct otel_span){0};
}
