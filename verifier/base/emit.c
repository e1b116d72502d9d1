#include "verifier/base/emit.h"

#include "verifier/base/base64.h"
#include "verifier/base/decimal.h"
#include "verifier/base/instant.h"
#include "verifier/base/plain.h"

#include <string.h>

static void add_byte(struct buf *out, char byte)
{
    if (out->failed || (out->cap - out->len < 2 && !buf_reserve(out, 1)))
        return;
    out->data[out->len++] = byte;
    out->data[out->len] = '\0';
}

static void add_quoted(struct buf *out, const char *text, size_t len)
{
    static const char escaped[] = "\"\\\b\f\n\r\t";
    static const char letters[] = "\"\\bfnrt";
    size_t start = 0;

    add_byte(out, '"');
    for (size_t i = 0; (i = (size_t)(plain_end(text + i, text + len) - text)) < len; i++) {
        unsigned char byte = (unsigned char)text[i];
        const char *known;

        if (byte > '~')
            continue;
        buf_add(out, text + start, i - start);
        start = i + 1;
        if ((known = memchr(escaped, byte, sizeof escaped - 1)) != NULL)
            buf_add(out, (char[]){'\\', letters[known - escaped]}, 2);
        else
            buf_printf(out, "\\u%04x", byte);
    }
    buf_add(out, text + start, len - start);
    add_byte(out, '"');
}

void emit_key(struct buf *out, const char *key)
{
    const int last = out->len > 0 ? out->data[out->len - 1] : '{';

    if (last != '{' && last != '[' && last != ':' && last != ' ' && last != '\0')
        add_byte(out, ',');
    if (key != NULL) {
        add_quoted(out, key, strlen(key));
        add_byte(out, ':');
    }
}

void emit_open(struct buf *out, const char *key, char bracket)
{
    emit_raw(out, key, &bracket, 1);
}

void emit_close(struct buf *out, char bracket)
{
    buf_add(out, &bracket, 1);
}

void emit_raw(struct buf *out, const char *key, const char *json, size_t len)
{
    emit_key(out, key);
    buf_add(out, json, len);
}

void emit_string(struct buf *out, const char *key, const char *text)
{
    if (text == NULL)
        emit_raw(out, key, "null", 4);
    else
        emit_text(out, key, text, strlen(text));
}

void emit_text(struct buf *out, const char *key, const char *text, size_t len)
{
    emit_key(out, key);
    add_quoted(out, text, len);
}

void emit_base64(struct buf *out, const char *key, const void *bytes, size_t len)
{
    emit_raw(out, key, "\"", 1);
    base64_add(out, bytes, len);
    buf_add_text(out, "\"");
}

void emit_int(struct buf *out, const char *key, int64_t value)
{
    emit_key(out, key);
    decimal_add(out, value);
}

void emit_bool(struct buf *out, const char *key, bool value)
{
    emit_key(out, key);
    buf_add_text(out, value ? "true" : "false");
}

/* For text in which nothing needs an escape. */
static void emit_plain(struct buf *out, const char *key, const char *text, size_t len)
{
    emit_raw(out, key, "\"", 1);
    buf_add(out, text, len);
    buf_add_text(out, "\"");
}

void emit_digest(struct buf *out, const char *key, const struct digest *digest)
{
    char text[DIGEST_TEXT_SIZE];

    emit_plain(out, key, digest_format(digest, text), sizeof text - 1);
}

void emit_instant(struct buf *out, const char *key, int64_t instant)
{
    char text[INSTANT_TEXT_SIZE];

    emit_plain(out, key, instant_format(instant, text), sizeof text - 1);
}
