#include "verifier/base/digest.h"

#include <string.h>

static const char prefix[] = "sha256:";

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
    uint8_t values[2 * DIGEST_BYTES];

    memcpy(text, prefix, sizeof prefix);
    for (size_t i = 0; i < DIGEST_BYTES; i++) {
        values[2 * i] = digest->bytes[i] >> 4;
        values[2 * i + 1] = digest->bytes[i] & 0xf;
    }
    /* Unlike hex_format, this has no table, so that the compiler does many digits at once. */
    for (size_t i = 0; i < sizeof values; i++)
        text[DIGEST_PREFIX_LEN + i] = (char)(values[i] + (values[i] > 9 ? 'a' - 10 : '0'));
    text[DIGEST_TEXT_SIZE - 1] = '\0';
    return text;
}

bool digest_parse(const char *text, size_t len, struct digest *out)
{
    uint8_t values[2 * DIGEST_BYTES], flawed = 0;

    if (len != DIGEST_TEXT_SIZE - 1 || memcmp(text, prefix, DIGEST_PREFIX_LEN) != 0)
        return false;
    /* The loop has no branch and no table, so that the compiler does many digits at once. */
    for (size_t i = 0; i < sizeof values; i++) {
        uint8_t digit = (uint8_t)(text[DIGEST_PREFIX_LEN + i] - '0');
        uint8_t letter = (uint8_t)(text[DIGEST_PREFIX_LEN + i] - 'a');

        flawed |= (digit > 9) & (letter > 5);
        values[i] = digit > 9 ? (uint8_t)(letter + 10) : digit;
    }
    if (flawed != 0)
        return false;
    for (size_t i = 0; i < DIGEST_BYTES; i++)
        out->bytes[i] = (uint8_t)(values[2 * i] << 4 | values[2 * i + 1]);
    return true;
}
