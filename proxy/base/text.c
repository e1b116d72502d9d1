#include "proxy/base/text.h"

#include "verifier/base/utf8.h"

#include <ctype.h>
#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WIDEST_CHARACTER = 4, /* In bytes of UTF-8. */
    ESCAPE_LEN = 3,
};

static bool is_printable(char c)
{
    return c >= ' ' && c <= '~';
}

char *text_for_journal(const char *text, char out[ENTRY_TEXT_MAX + 1])
{
    size_t len = 0;

    while (*text != '\0' && len < ENTRY_TEXT_MAX) {
        if (is_printable(*text) && *text != '%') {
            out[len++] = *text++;
            continue;
        }
        const size_t valid = utf8_char_len(text, strnlen(text, WIDEST_CHARACTER));
        const char *end = text + (valid > 0 ? valid : 1);

        if (len + ESCAPE_LEN * (size_t)(end - text) > ENTRY_TEXT_MAX)
            break;
        while (text < end)
            len += (size_t)snprintf(out + len, ESCAPE_LEN + 1, "%%%02X", (unsigned char)*text++);
    }
    out[len] = '\0';
    return out;
}

/* Decodes the escapes that the text starts with, as far as one character can go. */
static size_t read_escapes(const char *text, char bytes[WIDEST_CHARACTER])
{
    size_t count = 0;

    for (; count < WIDEST_CHARACTER && text[0] == '%' && isxdigit((unsigned char)text[1]) &&
           isxdigit((unsigned char)text[2]);
         text += ESCAPE_LEN)
        bytes[count++] = (char)strtoul((char[]){text[1], text[2], '\0'}, NULL, 16);
    return count;
}

void text_from_journal(const char *text, struct buf *out)
{
    const bool is_full = strlen(text) == ENTRY_TEXT_MAX;

    while (*text != '\0') {
        char bytes[WIDEST_CHARACTER];
        const size_t count = read_escapes(text, bytes);
        const size_t width = count > 0 && bytes[0] != '\0' ? utf8_char_len(bytes, count) : 0;

        if (is_full && width == 0 && *text == '%' &&
            strlen(text) < (size_t)ESCAPE_LEN * WIDEST_CHARACTER)
            break;
        buf_add(out, width > 0 ? bytes : text, width > 0 ? width : 1);
        text += width > 0 ? ESCAPE_LEN * width : 1;
    }
    if (is_full)
        buf_add_text(out, "\xE2\x80\xA6");
}

void text_add_encoded(struct buf *out, const char *text)
{
    for (; *text != '\0'; text++) {
        const unsigned char byte = (unsigned char)*text;

        buf_printf(out, isalnum(byte) || strchr("-._", byte) != NULL ? "%c" : "%%%02X", byte);
    }
}

bool text_is_printable(const char *text, size_t min, size_t max)
{
    size_t len = 0;

    while (is_printable(text[len]))
        len++;
    return text[len] == '\0' && len >= min && len <= max;
}

bool text_to_count(const char *text, int64_t *out)
{
    size_t digits = strspn(text, "0123456789");

    if (digits == 0 || text[digits] != '\0')
        return false;
    *out = strtoll(text, NULL, 10);
    return *out < INT64_C(1) << 53;
}

bool text_random(char *out, size_t bytes)
{
    uint8_t random[DIGEST_BYTES];

    if (bytes > sizeof random || RAND_bytes(random, (int)bytes) != 1)
        return false;
    hex_format(random, bytes, out);
    return true;
}

bool text_matches(const char *pattern, const char *text)
{
    size_t len = 0, left;

    for (; pattern[len] != '*'; len++) {
        if (pattern[len] != text[len] || text[len] == '\0')
            return pattern[len] == text[len];
    }
    left = strlen(text);
    for (;;) {
        const char *found;

        pattern += len + 1;
        text += len;
        left -= len;
        len = strcspn(pattern, "*");
        if (pattern[len] == '\0')
            return len <= left && memcmp(pattern, text + left - len, len) == 0;
        if ((found = memmem(text, left, pattern, len)) == NULL)
            return false;
        left -= (size_t)(found - text);
        text = found;
    }
}

int text_compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
