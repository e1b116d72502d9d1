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

uint64_t otlp_count_rejected(const struct buf *response, uint64_t spans)
{
    const struct protobuf_value whole = {.at = (const uint8_t *)response->data,
                                         .len = response->len};
    const struct protobuf_value partial = protobuf_find(whole, OTLP_RESPONSE_PARTIAL_SUCCESS);
    const uint64_t rejected = protobuf_find(partial, OTLP_REJECTED_SPANS).number;

    /* The field is signed. */
    if (rejected > INT64_MAX)
        return 0;
    return rejected < spans ? rejected : spans;
}
