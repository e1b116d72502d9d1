#include "verifier/base/utf8.h"

#include <string.h>

static bool is_continuation(char byte)
{
    return ((uint8_t)byte & 0xc0) == 0x80;
}

size_t utf8_char_len(const char *bytes, size_t len)
{
    static const uint32_t least[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    uint8_t lead = (uint8_t)bytes[0];

    if (lead < 0x80)
        return 1;
    size_t need = 2 + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);
    if (lead < 0xc0 || lead > 0xf4 || len < need)
        return 0;
    uint32_t code = lead & (0x7fU >> need);
    for (size_t i = 1; i < need; i++) {
        if (!is_continuation(bytes[i]))
            return 0;
        code = code << 6 | ((uint8_t)bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < least[need] || code > 0x10ffff || surrogate ? 0 : need;
}

bool utf8_is_well_formed(const char *bytes, size_t len)
{
    for (size_t step; len > 0; bytes += step, len -= step) {
        if ((step = utf8_char_len(bytes, len)) == 0)
            return false;
    }
    return true;
}

size_t utf8_decode(const char *bytes, uint32_t *code)
{
    uint8_t lead = (uint8_t)bytes[0];
    size_t len = 1 + (size_t)(lead >= 0xc0) + (size_t)(lead >= 0xe0) + (size_t)(lead >= 0xf0);

    *code = len == 1 ? lead : lead & (0x7fU >> len);
    for (size_t i = 1; i < len; i++)
        *code = *code << 6 | ((uint8_t)bytes[i] & 0x3fU);
    return len;
}

size_t utf8_encode(uint32_t code, char *out)
{
    static const uint8_t leads[] = {[1] = 0, [2] = 0xc0, [3] = 0xe0, [4] = 0xf0};
    size_t len = 1 + (size_t)(code >= 0x80) + (size_t)(code >= 0x800) + (size_t)(code >= 0x10000);

    for (size_t i = len - 1; i > 0; i--) {
        out[i] = (char)(0x80 | (code & 0x3f));
        code >>= 6;
    }
    out[0] = (char)(leads[len] | code);
    return len;
}

size_t utf8_mark_len(const char *bytes, size_t len)
{
    return len >= 3 && memcmp(bytes, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool text_has_wide_mark(const char *bytes, size_t len)
{
    return (len >= 2 && (memcmp(bytes, "\xff\xfe", 2) == 0 || memcmp(bytes, "\xfe\xff", 2) == 0)) ||
           (len >= 4 && memcmp(bytes, "\0\0\xfe\xff", 4) == 0);
}

bool text_is_wide(const char *bytes, size_t len)
{
    return text_has_wide_mark(bytes, len) || (len >= 2 && (bytes[0] == 0) != (bytes[1] == 0)) ||
           (len >= 4 && memcmp(bytes, "\0\0\0", 3) == 0 && bytes[3] != 0);
}

void text_position_advance(struct text_position *position, const char *bytes, size_t len)
{
    for (size_t i = 0; i < len; i++) {
        if (bytes[i] == '\n')
            *position = (struct text_position){.line = position->line + 1, .column = 1};
        else if (!is_continuation(bytes[i]))
            position->column++;
    }
}
