#include "verifier/base/base64.h"

#include <endian.h>
#include <string.h>

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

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
    /* For a digit in each of a group's four places, its bits among the group's three bytes as they
     * lie in memory. The fourth byte is set only for what is no digit. */
    uint32_t bits[4][UINT8_MAX + 1], seen = 0;
    uint8_t *data = (uint8_t *)text->data;
    size_t len = 0, padding = 0;

    if (text->len == 0 || text->len % 4 != 0)
        return text->len == 0;
    memset(bits, 0xff, sizeof bits);
    for (uint32_t i = 0; i < sizeof alphabet - 1; i++) {
        for (int place = 0; place < 4; place++)
            bits[place][(uint8_t)alphabet[i]] = htobe32(i << (26 - 6 * place));
    }
    while (padding < 2 && data[text->len - 1 - padding] == '=')
        data[text->len - 1 - padding++] = 'A';

    for (size_t at = 0, end = text->len; at < end; at += 4, len += 3) {
        const uint32_t group = bits[0][data[at]] | bits[1][data[at + 1]] | bits[2][data[at + 2]] |
                               bits[3][data[at + 3]];

        seen |= group;
        memcpy(data + len, &group, sizeof group);
    }
    /* Spare bits land in the first byte of padding. They must be zero, so that bytes have only one
     * spelling. */
    if ((seen & htobe32(0xff)) != 0 || (padding > 0 && data[len - padding] != 0))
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
