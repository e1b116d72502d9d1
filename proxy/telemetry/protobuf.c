#include "proxy/telemetry/protobuf.h"

#include "verifier/base/utf8.h"

#include <endian.h>

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_COUNTED = 2,
    WIRE_FIXED32 = 5,
};

enum {
    VARINT_MAX = 10,
    WIDEST_CHARACTER = 4,
};

static size_t write_varint(uint8_t *out, uint64_t value)
{
    size_t len = 0;

    for (; value >= 0x80; value >>= 7)
        out[len++] = (uint8_t)(value | 0x80);
    out[len++] = (uint8_t)value;
    return len;
}

static void add_varint(struct buf *out, uint64_t value)
{
    if (!buf_reserve(out, VARINT_MAX))
        return;
    out->len += write_varint((uint8_t *)out->data + out->len, value);
    out->data[out->len] = '\0';
}

static void add_tag(struct buf *out, unsigned field, enum wire_type type)
{
    add_varint(out, field << 3 | type);
}

void protobuf_add_varint(struct buf *out, unsigned field, uint64_t value)
{
    add_tag(out, field, WIRE_VARINT);
    add_varint(out, value);
}

void protobuf_add_fixed64(struct buf *out, unsigned field, uint64_t value)
{
    const uint64_t little = htole64(value);

    add_tag(out, field, WIRE_FIXED64);
    buf_add(out, &little, sizeof little);
}

void protobuf_add_bytes(struct buf *out, unsigned field, const void *bytes, size_t len)
{
    add_tag(out, field, WIRE_COUNTED);
    add_varint(out, len);
    buf_add(out, bytes, len);
}

void protobuf_add_text(struct buf *out, unsigned field, const char *text, size_t most)
{
    const size_t mark = protobuf_open(out, field);
    const size_t whole = strnlen(text, most + WIDEST_CHARACTER);
    size_t copied = 0, at = 0;

    while (at < whole && at < most) {
        const size_t width = (uint8_t)text[at] < 0x80 ? 1 : utf8_char_len(text + at, whole - at);

        if (at + width > most)
            break;
        at += width;
        if (width == 0) {
            buf_add(out, text + copied, at - copied);
            buf_add_text(out, "?");
            copied = ++at;
        }
    }
    buf_add(out, text + copied, at - copied);
    protobuf_close(out, mark);
}

/* It leaves one byte for the length, which is enough for most fields. */
size_t protobuf_open(struct buf *out, unsigned field)
{
    add_tag(out, field, WIRE_COUNTED);
    add_varint(out, 0);
    return out->len;
}

void protobuf_close(struct buf *out, size_t mark)
{
    const size_t len = out->len - mark;
    uint8_t length[VARINT_MAX];
    const size_t more = write_varint(length, len) - 1;

    if (!buf_reserve(out, more))
        return;
    if (more > 0)
        memmove(out->data + mark + more, out->data + mark, len + 1);
    memcpy(out->data + mark - 1, length, more + 1);
    out->len += more;
}

static bool read_varint(struct protobuf_value *rest, uint64_t *out)
{
    *out = 0;
    for (unsigned i = 0; i < VARINT_MAX && rest->len > 0; i++) {
        const uint8_t byte = *rest->at++;

        rest->len--;
        *out |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80)
            return true;
    }
    return false;
}

static bool read_value(struct protobuf_value *rest, uint64_t type, struct protobuf_value *out)
{
    uint64_t len = type == WIRE_FIXED32 ? sizeof(uint32_t) : sizeof(uint64_t);

    if (type == WIRE_VARINT)
        return read_varint(rest, &out->number);
    if (type == WIRE_COUNTED ? !read_varint(rest, &len)
                             : type != WIRE_FIXED32 && type != WIRE_FIXED64)
        return false;
    if (len > rest->len)
        return false;
    *out = (struct protobuf_value){.at = rest->at, .len = (size_t)len};
    rest->at += len;
    rest->len -= out->len;
    return true;
}

struct protobuf_value protobuf_find(struct protobuf_value message, unsigned field)
{
    struct protobuf_value found = {0};

    while (message.len > 0) {
        struct protobuf_value value = {0};
        uint64_t tag;

        if (!read_varint(&message, &tag) || !read_value(&message, tag & 7, &value))
            return (struct protobuf_value){0};
        if (tag >> 3 == field)
            found = value;
    }
    return found;
}
