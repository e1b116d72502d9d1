#include "proxy/base/terminal.h"

#include "verifier/base/utf8.h"

#include <inttypes.h>

enum {
    REPLACEMENT = 0xFFFD,
    FIRST_PAIRED = 0x10000, /* From here on, JSON writes a character as two surrogates. */
};

/* Unicode's controls, its line separators, and its default ignorable code points, among which are
 * all the marks of direction. */
static const uint32_t unseen[][2] = {
    {0x0000, 0x001F}, {0x007F, 0x009F},   {0x00AD, 0x00AD},   {0x034F, 0x034F},   {0x061C, 0x061C},
    {0x115F, 0x1160}, {0x17B4, 0x17B5},   {0x180B, 0x180F},   {0x200B, 0x200F},   {0x2028, 0x202E},
    {0x2060, 0x206F}, {0x3164, 0x3164},   {0xFE00, 0xFE0F},   {0xFEFF, 0xFEFF},   {0xFFA0, 0xFFA0},
    {0xFFF0, 0xFFFB}, {0x1BCA0, 0x1BCA3}, {0x1D173, 0x1D17A}, {0xE0000, 0xE0FFF},
};

static bool is_unseen(uint32_t code)
{
    for (size_t i = 0; i < COUNT_OF(unseen) && code >= unseen[i][0]; i++) {
        if (code <= unseen[i][1])
            return true;
    }
    return false;
}

static void add_escape(struct buf *out, uint32_t code)
{
    if (code >= FIRST_PAIRED) {
        buf_printf(out, "\\u%04" PRIx32, 0xD800 + ((code - FIRST_PAIRED) >> 10));
        code = 0xDC00 + (code & 0x3FF);
    }
    buf_printf(out, "\\u%04" PRIx32, code);
}

void terminal_add_bytes(struct buf *out, const char *bytes, size_t len)
{
    for (const char *text = bytes, *end = bytes + len; text < end;) {
        const size_t width = utf8_char_len(text, (size_t)(end - text));
        uint32_t code = REPLACEMENT;

        if (width > 0)
            utf8_decode(text, &code);
        if (width == 0 || is_unseen(code))
            add_escape(out, code);
        else
            buf_add(out, text, width);
        text += width > 0 ? width : 1;
    }
}

void terminal_add_text(struct buf *out, const char *text)
{
    terminal_add_bytes(out, text, strlen(text));
}

void terminal_add_word(struct buf *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-:%+";
    const char *quote = *word == '\0' || word[strspn(word, plain)] != '\0' ? "'" : "";

    buf_add_text(out, quote);
    for (; *word != '\0'; word++)
        buf_printf(out, "%s%c", *word == '\'' ? "'\\'" : "", *word);
    buf_add_text(out, quote);
}
