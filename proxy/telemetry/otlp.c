#include "proxy/telemetry/otlp.h"

void otlp_add_attribute(struct buf *out, enum otlp_field field, const char *key, const char *text,
                        int64_t number)
{
    const size_t pair = protobuf_open(out, field);
    size_t value;

    protobuf_add_text(out, OTLP_KEY, key, OTLP_TEXT_MAX);
    value = protobuf_open(out, OTLP_VALUE);
    if (text != NULL)
        protobuf_add_text(out, OTLP_VALUE_TEXT, text, OTLP_TEXT_MAX);
    else
        protobuf_add_varint(out, OTLP_VALUE_INT, (uint64_t)number);
    protobuf_close(out, value);
    protobuf_close(out, pair);
}

void otlp_add_request(struct buf *out, const struct buf *resource, const struct buf *spans)
{
    const size_t of_resource = protobuf_open(out, OTLP_REQUEST_RESOURCE_SPANS);
    size_t of_scope, scope;

    protobuf_add_bytes(out, OTLP_RESOURCE, resource->data, resource->len);
    of_scope = protobuf_open(out, OTLP_SCOPE_SPANS);
    scope = protobuf_open(out, OTLP_SCOPE);
    protobuf_add_text(out, OTLP_SCOPE_NAME, "cordon", OTLP_TEXT_MAX);
    protobuf_add_text(out, OTLP_SCOPE_VERSION, CORDON_VERSION, OTLP_TEXT_MAX);
    protobuf_close(out, scope);
    buf_add(out, spans->data, spans->len);
    protobuf_close(out, of_scope);
    protobuf_close(out, of_resource);
    out->failed |= resource->failed || spans->failed;
}
