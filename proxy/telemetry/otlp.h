/* The messages of OpenTelemetry's protocol, as far as Cordon needs them. */
#ifndef CORDON_PROXY_TELEMETRY_OTLP_H
#define CORDON_PROXY_TELEMETRY_OTLP_H

#include "proxy/telemetry/protobuf.h"

enum {
    OTLP_TEXT_MAX = 256 /* In bytes, of a span's name and of an attribute's key or value. */
};

/* The numbers of the fields in opentelemetry/proto/trace/v1/trace.proto and its imports. */
enum otlp_field {
    OTLP_REQUEST_RESOURCE_SPANS = 1,
    OTLP_RESOURCE = 1,
    OTLP_RESOURCE_ATTRIBUTE = 1,
    OTLP_SCOPE_SPANS = 2,
    OTLP_SCOPE = 1,
    OTLP_SCOPE_NAME = 1,
    OTLP_SCOPE_VERSION = 2,
    OTLP_SPAN = 2,
    OTLP_TRACE_ID = 1, /* This and the next are the same in a span and in a link. */
    OTLP_SPAN_ID = 2,
    OTLP_SPAN_STATE = 3,
    OTLP_SPAN_PARENT_ID = 4,
    OTLP_SPAN_NAME = 5,
    OTLP_SPAN_KIND = 6,
    OTLP_SPAN_START = 7,
    OTLP_SPAN_END = 8,
    OTLP_SPAN_ATTRIBUTE = 9,
    OTLP_SPAN_LINK = 13,
    OTLP_SPAN_STATUS = 15,
    OTLP_STATUS_CODE = 3,
    OTLP_KEY = 1,
    OTLP_VALUE = 2,
    OTLP_VALUE_TEXT = 1,
    OTLP_VALUE_INT = 3,
    OTLP_RESPONSE_PARTIAL_SUCCESS = 1,
    OTLP_REJECTED_SPANS = 1,
};

/* Adds an attribute as this field. Its value is the text, or the number if the text is NULL. */
void otlp_add_attribute(struct buf *out, enum otlp_field field, const char *key, const char *text,
                        int64_t number);
/* Adds an ExportTraceServiceRequest. `resource` is a Resource, and `spans` are OTLP_SPAN fields. */
void otlp_add_request(struct buf *out, const struct buf *resource, const struct buf *spans);
/* How many of so many spans an ExportTraceServiceResponse rejects. None if it is anything else. */
uint64_t otlp_count_rejected(const struct buf *response, uint64_t spans);

#endif
