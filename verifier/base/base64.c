#include "verifier/base/base64.h"

#include <openssl/evp.h>
#include <string.h>

enum {
    SLICE_BYTES = 3 * 1024,
    SLICE_TEXT = 4 * 1024,
};

void base64_add(struct buf *out, const void *bytes, size_t len)
{
    unsigned char text[SLICE_TEXT + 1];

    for (size_t at = 0; at < len; at += SLICE_BYTES) {
        int slice = len - at < SLICE_BYTES ? (int)(len - at) : SLICE_BYTES;

        buf_add(out, text, (size_t)EVP_EncodeBlock(text, (const unsigned char *)bytes + at, slice));
    }
}

/* OpenSSL overlooks white space, padding and spare bits, so each slice is encoded again. */
bool base64_decode(struct buf *text)
{
    unsigned char bytes[SLICE_BYTES], again[SLICE_TEXT + 1];
    size_t len = 0;

    for (size_t at = 0; at < text->len; at += SLICE_TEXT) {
        const unsigned char *from = (const unsigned char *)text->data + at;
        int slice = text->len - at < SLICE_TEXT ? (int)(text->len - at) : SLICE_TEXT;
        int count = slice % 4 == 0 ? EVP_DecodeBlock(bytes, from, slice) : 0;

        if (count < 3)
            return false;
        if (at + (size_t)slice == text->len)
            count -= (from[slice - 1] == '=') + (from[slice - 2] == '=');
        if (EVP_EncodeBlock(again, bytes, count) != slice ||
            memcmp(again, from, (size_t)slice) != 0)
            return false;
        memcpy(text->data + len, bytes, (size_t)count);
        len += (size_t)count;
    }
    if (text->data != NULL)
        text->data[len] = '\0';
    text->len = len;
    return true;
}
