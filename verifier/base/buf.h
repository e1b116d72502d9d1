/* A growing byte buffer that keeps its error, so a writer checks once, at the end. */
#ifndef CORDON_VERIFIER_BASE_BUF_H
#define CORDON_VERIFIER_BASE_BUF_H

#include "verifier/base/base.h"

#include <string.h>

/* All zeros is an empty buffer. Once `data` is set, data[len] is NUL. */
struct buf {
    char *data;
    size_t len;
    size_t cap;
    bool failed; /* Memory ran out: every later addition is ignored. */
};

/* The slow part of buf_reserve. The rest is inline, since most additions are a few bytes. */
bool buf_grow(struct buf *buf, size_t more);

/* Makes room for `more` bytes after `len`. False, and `failed`, when memory runs out. */
static inline bool buf_reserve(struct buf *buf, size_t more)
{
    return !buf->failed && (more < buf->cap - buf->len || buf_grow(buf, more));
}

static inline void buf_add(struct buf *buf, const void *bytes, size_t len)
{
    if (!buf_reserve(buf, len))
        return;
    /* A buffer that has room has data, which the analyzer does not know. */
    if (len > 0) /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker) */
        memcpy(buf->data + buf->len, bytes, len);
    buf->len += len;
    buf->data[buf->len] = '\0';
}

static inline void buf_add_text(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
/* The contents as a C string; never NULL. */
const char *buf_text(const struct buf *buf);
/* Removes the first `len` bytes. */
void buf_consume(struct buf *buf, size_t len);
/* Empties the buffer and forgets its error, but keeps its memory. */
void buf_clear(struct buf *buf);
/* Leaves an empty buffer, fit for use again. */
void buf_free(struct buf *buf);

#endif
