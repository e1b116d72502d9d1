#include "verifier/base/base64.h"

#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

enum {
    NOT_A_DIGIT = 64
};

void base64_add(struct buf *out, const void *bytes, size_t len)
{
    const uint8_t *from = bytes;

    if (len == 0 || !buf_reserve(out, (len + 2) / 3 * 4))
        return;
    char *to = out->data + out->len;

    for (size_t at = 0; at < len; at += 3) {
        uint32_t group = (uint32_t)from[at] << 16 |
                         (at + 1 < len ? (uint32_t)from[at + 1] << 8 : 0) |
                         (at + 2 < len ? from[at + 2] : 0);

        *to++ = alphabet[group >> 18];
        *to++ = alphabet[group >> 12 & 63];
        *to++ = alphabet[group >> 6 & 63];
        *to++ = alphabet[group & 63];
    }
    memset(to - (3 - len % 3) % 3, '=', (3 - len % 3) % 3);
    *to = '\0';
    out->len = (size_t)(to - out->data);
}

bool base64_decode(struct buf *text)
{
    uint8_t *data = (uint8_t *)text->data, values[UINT8_MAX + 1], seen = 0;
    size_t len = 0, padding = 0;

    if (text->len == 0 || text->len % 4 != 0)
        return text->len == 0;
    memset(values, NOT_A_DIGIT, sizeof values);
    for (size_t i = 0; i < sizeof alphabet - 1; i++)
        values[(uint8_t)alphabet[i]] = (uint8_t)i;
    while (padding < 2 && data[text->len - 1 - padding] == '=')
        data[text->len - 1 - padding++] = 'A';

    for (size_t at = 0, end = text->len; at < end; at += 4) {
        const uint8_t a = values[data[at]], b = values[data[at + 1]], c = values[data[at + 2]],
                      d = values[data[at + 3]];

        seen |= a | b | c | d;
        data[len++] = (uint8_t)(a << 2 | b >> 4);
        data[len++] = (uint8_t)(b << 4 | c >> 2);
        data[len++] = (uint8_t)(c << 6 | d);
    }
    /* Spare bits land in the first byte of padding. They must be zero, so that bytes have only one
     * spelling. */
    if ((seen & NOT_A_DIGIT) != 0 || (padding > 0 && data[len - padding] != 0))
        return false;
    text->len = len - padding;
    data[text->len] = '\0';
    return true;
}

bool base64_decode_exactly(const char *text, size_t len, void *out, size_t size)
{
    char copy[129];
    struct buf view = {.data = copy, .len = len};

    if (len >= sizeof copy)
        return false;
    memcpy(copy, text, len);
    if (!base64_decode(&view) || view.len != size)
        return false;
    memcpy(out, copy, size);
    return true;
}
