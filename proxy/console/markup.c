#include "proxy/console/markup.h"

#include "verifier/base/instant.h"
#include "verifier/base/utf8.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

enum {
    TEXT_MOST = 1200
};

static bool is_control(uint32_t code)
{
    return (code < ' ' && code != '\n' && code != '\r' && code != '\t') ||
           (code >= 0x7f && code <= 0x9f) || (code >= 0x202a && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void markup_escape(struct buf *out, const char *bytes, size_t len)
{
    for (size_t at = 0; at < len;) {
        size_t width = utf8_char_len(bytes + at, len - at);
        uint32_t code = 0;

        if (width > 0)
            utf8_decode(bytes + at, &code);
        if (is_control(code))
            buf_add_text(out, "\xef\xbf\xbd");
        else if (code == '<' || code == '>' || code == '&' || code == '"' || code == '\'')
            buf_printf(out, "&#%" PRIu32 ";", code);
        else
            buf_add(out, bytes + at, width);
        at += width > 0 ? width : 1;
    }
}

void markup_bytes(struct buf *out, const char *bytes, size_t len)
{
    markup_escape(out, bytes, len < TEXT_MOST ? len : TEXT_MOST);
    if (len > TEXT_MOST)
        buf_add_text(out, "…");
}

static void add_text(struct buf *out, char kind, const char *text)
{
    int len = 0;
    char *decoded = kind == 'f' ? curl_easy_unescape(NULL, text, 0, &len) : NULL;

    buf_add_text(out, kind == 'a' ? "<b>" : "");
    if (decoded != NULL)
        markup_bytes(out, decoded, (size_t)len);
    else
        markup_bytes(out, text, strlen(text));
    buf_add_text(out, kind == 'a' ? "</b>" : "");
    curl_free(decoded);
}

static void add_number(struct buf *out, char kind, int64_t number)
{
    char text[INSTANT_TEXT_SIZE];

    if (kind == 't') {
        instant_format(number, text);
        buf_printf(out, "<time>%.10s %.8s</time>", text, text + sizeof "YYYY-MM-DD");
        return;
    }
    int len = snprintf(text, sizeof text, "%" PRId64, number);

    for (int i = 0; i < len; i++)
        buf_printf(out, "%s%c", kind == 'n' && i > 0 && (len - i) % 3 == 0 ? "," : "", text[i]);
}

void markup(struct buf *out, const char *html, ...)
{
    va_list args;

    va_start(args, html);
    for (const char *mark; (mark = strchr(html, '$')) != NULL; html = mark + 2) {
        buf_add(out, html, (size_t)(mark - html));
        if (strchr("saf", mark[1]) != NULL)
            add_text(out, mark[1], va_arg(args, const char *));
        else
            add_number(out, mark[1], va_arg(args, int64_t));
    }
    buf_add_text(out, html);
    va_end(args);
}

void markup_count(struct buf *out, int64_t count, const char *one, const char *many)
{
    markup(out, "$n $s", count, count == 1 ? one : many);
}
