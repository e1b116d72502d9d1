#include "proxy/console/markup.h"

#include "proxy/base/text.h"
#include "verifier/base/instant.h"
#include "verifier/base/utf8.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

enum {
    TEXT_MOST = 1200
};

static bool is_control(uint32_t code)
{
    return (code < ' ' && code != '\n' && code != '\r' && code != '\t') ||
           (code >= 0x7f && code <= 0x9f) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static void add_escaped(struct prose out, const char *bytes, size_t len)
{
    for (size_t at = 0; at < len;) {
        size_t width = utf8_char_len(bytes + at, len - at);
        uint32_t code = 0;

        if (width > 0)
            utf8_decode(bytes + at, &code);
        if (is_control(code))
            buf_add_text(out.buf, "\xef\xbf\xbd");
        else if (!out.plain &&
                 (code == '<' || code == '>' || code == '&' || code == '"' || code == '\''))
            buf_printf(out.buf, "&#%" PRIu32 ";", code);
        else
            buf_add(out.buf, bytes + at, width);
        at += width > 0 ? width : 1;
    }
}

static void add_shortened(struct prose out, const char *bytes, size_t len)
{
    add_escaped(out, bytes, len < TEXT_MOST ? len : TEXT_MOST);
    if (len > TEXT_MOST)
        buf_add_text(out.buf, "…");
}

void markup_escape(struct buf *out, const char *bytes, size_t len)
{
    add_escaped((struct prose){out, false}, bytes, len);
}

void markup_bytes(struct buf *out, const char *bytes, size_t len)
{
    add_shortened((struct prose){out, false}, bytes, len);
}

/* Adds a piece of the program's own HTML. For plain text, no tag may cross the piece's end. */
static void add_html(struct prose out, const char *html, size_t len)
{
    const char *end = html + len;

    for (const char *tag; out.plain && (tag = memchr(html, '<', (size_t)(end - html))) != NULL;
         html = tag + strcspn(tag, ">") + 1)
        buf_add(out.buf, html, (size_t)(tag - html));
    buf_add(out.buf, html, (size_t)(end - html));
}

static void add_free_text(struct prose out, const char *text)
{
    struct buf decoded = {0};

    text_from_journal(text, &decoded);
    add_shortened(out, buf_text(&decoded), decoded.len);
    out.buf->failed |= decoded.failed;
    buf_free(&decoded);
}

static void add_text(struct prose out, char kind, const char *text)
{
    const bool bold = kind == 'a' && !out.plain;

    buf_add_text(out.buf, bold ? "<b>" : "");
    if (kind == 'f')
        add_free_text(out, text);
    else
        add_shortened(out, text, strlen(text));
    buf_add_text(out.buf, bold ? "</b>" : "");
}

static void add_number(struct prose out, char kind, int64_t number)
{
    char text[INSTANT_TEXT_SIZE];

    if (kind == 't') {
        instant_format(number, text);
        buf_printf(out.buf, out.plain ? "%.10s %.8s" : "<time>%.10s %.8s</time>", text,
                   text + sizeof "YYYY-MM-DD");
        return;
    }
    int len = snprintf(text, sizeof text, "%" PRId64, number);

    for (int i = 0; i < len; i++)
        buf_printf(out.buf, "%s%c", kind == 'n' && i > 0 && (len - i) % 3 == 0 ? "," : "", text[i]);
}

static void add_date(struct prose out, int64_t instant)
{
    static const char *const months[] = {"January",   "February", "March",    "April",
                                         "May",       "June",     "July",     "August",
                                         "September", "October",  "November", "December"};
    const time_t seconds = (time_t)instant;
    struct tm parts = {0};

    gmtime_r(&seconds, &parts);
    buf_printf(out.buf, "%d %s %d at %02d:%02d:%02d UTC", parts.tm_mday, months[parts.tm_mon],
               parts.tm_year + 1900, parts.tm_hour, parts.tm_min, parts.tm_sec);
}

static void fill_in(struct prose out, const char *html, va_list args)
{
    for (const char *mark; (mark = strchr(html, '$')) != NULL; html = mark + 2) {
        add_html(out, html, (size_t)(mark - html));
        if (strchr("saf", mark[1]) != NULL) {
            add_text(out, mark[1], va_arg(args, const char *));
        } else if (mark[1] == 'd') {
            add_date(out, va_arg(args, int64_t));
        } else if (mark[1] == 'c') {
            const int64_t count = va_arg(args, int64_t);

            add_number(out, 'n', count);
            buf_printf(out.buf, " %s%s", va_arg(args, const char *), count == 1 ? "" : "s");
        } else {
            add_number(out, mark[1], va_arg(args, int64_t));
        }
    }
    add_html(out, html, strlen(html));
}

void markup(struct buf *out, const char *html, ...)
{
    va_list args;

    va_start(args, html);
    fill_in((struct prose){out, false}, html, args);
    va_end(args);
}

void prose_add(struct prose out, const char *html, ...)
{
    va_list args;

    va_start(args, html);
    fill_in(out, html, args);
    va_end(args);
}

void markup_count(struct buf *out, int64_t count, const char *one, const char *many)
{
    markup(out, "$n $s", count, count == 1 ? one : many);
}
