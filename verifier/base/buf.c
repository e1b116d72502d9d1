#include "verifier/base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    FIRST_CAP = 64
};

bool buf_grow(struct buf *buf, size_t more)
{
    if (more >= SIZE_MAX / 2 - buf->len) {
        buf->failed = true;
        return false;
    }
    size_t cap = buf->cap < FIRST_CAP ? FIRST_CAP : buf->cap * 2;
    if (cap <= buf->len + more)
        cap = buf->len + more + 1;
    char *data = realloc(buf->data, cap);
    if (data == NULL) {
        buf->failed = true;
        return false;
    }
    data[buf->len] = '\0';
    buf->data = data;
    buf->cap = cap;
    return true;
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    /* The text mostly fits the room that there is, and so is formatted once. */
    for (size_t more = 0; buf_reserve(buf, more);) {
        size_t room = buf->cap - buf->len;
        va_list args;

        va_start(args, format);
        int len = vsnprintf(buf->data + buf->len, room, format, args);
        va_end(args);
        if (len >= 0 && (size_t)len < room) {
            buf->len += (size_t)len;
            return;
        }
        buf->data[buf->len] = '\0';
        buf->failed = len < 0;
        more = (size_t)len;
    }
}

const char *buf_text(const struct buf *buf)
{
    return buf->data != NULL ? buf->data : "";
}

void buf_consume(struct buf *buf, size_t len)
{
    if (buf->data == NULL)
        return;
    if (len > buf->len)
        len = buf->len;
    buf->len -= len;
    memmove(buf->data, buf->data + len, buf->len + 1);
}

void buf_clear(struct buf *buf)
{
    buf->len = 0;
    buf->failed = false;
    if (buf->data != NULL)
        buf->data[0] = '\0';
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}
