/* The low-level SHA-256 calls are deprecated, but unlike EVP they neither allocate nor fail, and on
 * input as short as an entry they are up to three times as fast. */
#define OPENSSL_SUPPRESS_DEPRECATED

#include "verifier/digest.h"

#include <openssl/sha.h>
#include <string.h>

static const char prefix[] = "sha256:";

struct digest digest_of(const void *bytes, size_t len)
{
    struct digest digest;
    SHA256_CTX context;

    SHA256_Init(&context);
    SHA256_Update(&context, bytes, len);
    SHA256_Final(digest.bytes, &context);
    return digest;
}

bool digest_equal(const struct digest *a, const struct digest *b)
{
    return digest_compare(a, b) == 0;
}

int digest_compare(const void *a, const void *b)
{
    return memcmp(a, b, DIGEST_BYTES);
}

void hex_format(const uint8_t *bytes, size_t len, char *text)
{
    static const char digits[] = "0123456789abcdef";

    for (size_t i = 0; i < len; i++) {
        uint8_t byte = bytes[i];
        text[2 * i] = digits[byte >> 4];
        text[2 * i + 1] = digits[byte & 0xf];
    }
    text[2 * len] = '\0';
}

char *digest_format(const struct digest *digest, char text[DIGEST_TEXT_SIZE])
{
    memcpy(text, prefix, sizeof prefix);
    hex_format(digest->bytes, DIGEST_BYTES, text + DIGEST_PREFIX_LEN);
    return text;
}

bool digest_parse(const char *text, size_t len, struct digest *out)
{
    /* A digit's value, with bit 4 set to mark it as a digit: the loop then needs no branch. */
    static const uint8_t values[256] = {
        ['0'] = 0x10, ['1'] = 0x11, ['2'] = 0x12, ['3'] = 0x13, ['4'] = 0x14, ['5'] = 0x15,
        ['6'] = 0x16, ['7'] = 0x17, ['8'] = 0x18, ['9'] = 0x19, ['a'] = 0x1a, ['b'] = 0x1b,
        ['c'] = 0x1c, ['d'] = 0x1d, ['e'] = 0x1e, ['f'] = 0x1f,
    };
    struct digest digest;
    unsigned all_digits = 0x10;

    if (len != DIGEST_TEXT_SIZE - 1 || memcmp(text, prefix, DIGEST_PREFIX_LEN) != 0)
        return false;
    const uint8_t *hex = (const uint8_t *)text + DIGEST_PREFIX_LEN;
    for (size_t i = 0; i < DIGEST_BYTES; i++) {
        unsigned high = values[hex[2 * i]];
        unsigned low = values[hex[2 * i + 1]];
        all_digits &= high & low;
        digest.bytes[i] = (uint8_t)(high << 4 | (low & 0xf));
    }
    if (all_digits == 0)
        return false;
    *out = digest;
    return true;
}
