#include "proxy/base/text.h"

#include <openssl/rand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_printable(char c)
{
    return c >= ' ' && c <= '~';
}

char *text_for_journal(const char *text, char out[ENTRY_TEXT_MAX + 1])
{
    size_t len = 0;

    for (; *text != '\0' && len < ENTRY_TEXT_MAX; text++) {
        size_t room = ENTRY_TEXT_MAX + 1 - len;

        if (is_printable(*text) && *text != '%')
            out[len++] = *text;
        else
            len += (size_t)snprintf(out + len, room, "%%%02X", (unsigned char)*text);
    }
    out[len < ENTRY_TEXT_MAX ? len : ENTRY_TEXT_MAX] = '\0';
    return out;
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
