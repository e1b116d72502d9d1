#include "proxy/team/json_text.h"

#include "verifier/base/utf8.h"
#include "verifier/base/vet.h"

#include <stdlib.h>

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define WORD_CHARACTERS "0123456789+-.Eaeflnrstu" /* Those of numbers, true, false and null. */

/* The value of an escape \uXXXX, or 0. */
static uint32_t escaped_unit(const char *at)
{
    char digits[5] = "";

    if (at[0] != '\\' || at[1] != 'u' || strnlen(at + 2, 4) < 4)
        return 0;
    memcpy(digits, at + 2, 4);
    return strspn(digits, HEX_DIGITS) == 4 ? (uint32_t)strtoul(digits, NULL, 16) : 0;
}

/* YAML has no surrogate pairs, takes some characters for line breaks, and forbids others. So each
 * character outside ASCII becomes one escape. Returns the end of the string, or NULL. */
static const char *add_string(const char *at, const char *end, struct buf *out)
{
    buf_add(out, at++, 1);
    while (*at != '"') {
        const uint32_t high = escaped_unit(at), low = high != 0 ? escaped_unit(at + 6) : 0;
        size_t len = at < end ? utf8_char_len(at, (size_t)(end - at)) : 0;
        uint32_t code;

        if (len == 0 || *at == '\n' || *at == '\r')
            return NULL;
        utf8_decode(at, &code);
        if (high >> 10 == 0xD800 >> 10 && low >> 10 == 0xDC00 >> 10) {
            code = 0x10000 + ((high & 0x3FF) << 10) + (low & 0x3FF);
            len = 12;
        } else if (at[0] == '\\' && (at[1] == '\\' || at[1] == '"')) {
            len = 2;
        }
        if (code >= 0x7F)
            buf_printf(out, "\\U%08X", code);
        else
            buf_add(out, at, len);
        at += len;
    }
    buf_add(out, at, 1);
    return at + 1;
}

/* Passes over white space and comments, and counts their line breaks. */
static const char *skip_blanks(const char *at, size_t *breaks)
{
    for (;;) {
        const char *end = at + strspn(at, " \t\r\n");

        if (end[0] == '/' && end[1] == '/')
            end += strcspn(end, "\r\n");
        else if (end[0] == '/' && end[1] == '*' && strstr(end + 2, "*/") != NULL)
            end = strstr(end + 2, "*/") + 2;
        if (end == at)
            return at;
        for (; at < end; at++)
            *breaks += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
    }
}

static bool is_json_word(const char *at, size_t len)
{
    struct vet_error error;

    return len > 0 && json_vet(at, len, (struct vet_options){.max_depth = 1}, &error);
}

bool json_text_as_yaml(const struct buf *text, struct buf *out)
{
    const char *at = buf_text(text), *end = at + text->len;
    size_t breaks = 0;

    at = skip_blanks(at + utf8_mark_len(at, text->len), &breaks);
    if (*at != '{')
        return false;
    while (at < end) {
        const size_t len = strchr("{}[],:", *at) != NULL ? 1 : strspn(at, WORD_CHARACTERS);

        /* YAML wants a colon on the line of its name, and a space after it. */
        for (; breaks > 0 && *at != ':'; breaks--)
            buf_add_text(out, "\n");
        if (*at == '"') {
            if ((at = add_string(at, end, out)) == NULL)
                return false;
        } else if (strchr("{}[],:", *at) == NULL && !is_json_word(at, len)) {
            return false;
        } else {
            buf_add(out, at, len);
            buf_add_text(out, " ");
            at += len;
        }
        at = skip_blanks(at, &breaks);
    }
    return true;
}
