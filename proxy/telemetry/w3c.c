#include "proxy/telemetry/w3c.h"

#include "proxy/base/text.h"
#include "verifier/base/digest.h"

#include <string.h>

static uint8_t value_of(char digit)
{
    return (uint8_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
}

/* Reads a field of so many bytes in lower-case hex, and steps to the character that follows. */
static bool read_field(const char **at, uint8_t *out, size_t bytes)
{
    if (strspn(*at, "0123456789abcdef") != 2 * bytes)
        return false;
    for (size_t i = 0; i < bytes; i++, *at += 2)
        out[i] = (uint8_t)(value_of((*at)[0]) << 4 | value_of((*at)[1]));
    return true;
}

bool traceparent_read(const char *text, struct w3c_context *out)
{
    static const struct w3c_context zero;
    uint8_t version;

    if (text == NULL)
        return false;
    if (!(read_field(&text, &version, 1) && *text++ == '-' &&
          read_field(&text, out->trace_id, sizeof out->trace_id) && *text++ == '-' &&
          read_field(&text, out->span_id, sizeof out->span_id) && *text++ == '-' &&
          read_field(&text, &out->flags, 1)))
        return false;
    out->flags &= W3C_SAMPLED | W3C_RANDOM;
    /* A later version may add fields. */
    return version != 0xff &&
           (text[strspn(text, " \t")] == '\0' || (version > 0 && *text == '-')) &&
           memcmp(out->trace_id, zero.trace_id, sizeof zero.trace_id) != 0 &&
           memcmp(out->span_id, zero.span_id, sizeof zero.span_id) != 0;
}

bool tracestate_is_fit(const char *text)
{
    return text != NULL && text_is_printable(text, 1, TRACESTATE_MAX);
}

static char *add_field(char *at, const uint8_t *bytes, size_t len)
{
    *at++ = '-';
    hex_format(bytes, len, at);
    return at + 2 * len;
}

char *traceparent_write(const struct w3c_context *context, char out[TRACEPARENT_SIZE])
{
    char *at = out;

    *at++ = '0';
    *at++ = '0';
    at = add_field(at, context->trace_id, sizeof context->trace_id);
    at = add_field(at, context->span_id, sizeof context->span_id);
    add_field(at, &context->flags, 1);
    return out;
}
