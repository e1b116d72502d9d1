#include "verifier/base/remarks.h"

#include "verifier/base/utf8.h"

#include <stdarg.h>
#include <stdlib.h>

const struct remark *remarks_items(const struct remarks *remarks, size_t *count)
{
    *count = remarks->items.len / sizeof(struct remark);
    return (const struct remark *)remarks->items.data;
}

static struct remark *last(struct remarks *remarks)
{
    return remarks->items.failed || remarks->items.len == 0
               ? &remarks->lost
               : (struct remark *)(remarks->items.data + remarks->items.len) - 1;
}

struct buf *remarks_text(struct remarks *remarks)
{
    return &last(remarks)->text;
}

struct buf *remarks_values(struct remarks *remarks)
{
    return &last(remarks)->values;
}

static struct buf *add(struct remarks *remarks, const char *label, bool is_warning)
{
    const bool continues = *label == '\0' && remarks->items.len > 0;
    const struct remark remark = {continues ? last(remarks)->label : label, continues, is_warning,
                                  .export = remarks->export};

    buf_add(&remarks->items, &remark, sizeof remark);
    return remarks_text(remarks);
}

PRINTF_LIKE(2, 0) static void add_formatted(struct buf *out, const char *format, va_list args)
{
    char *text;

    if ((out->failed = vasprintf(&text, format, args) < 0))
        return;
    buf_add_text(out, text);
    free(text);
}

void remarks_tell(struct remarks *remarks, const char *label, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_formatted(add(remarks, label, false), format, args);
    va_end(args);
}

void remarks_warn(struct remarks *remarks, const char *label, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_formatted(add(remarks, label, true), format, args);
    va_end(args);
}

static void add_list(struct remarks *remarks, const char *label, const struct list *list,
                     bool is_warning)
{
    for (size_t i = 0; i < list->count && i < LIST_MOST; i++)
        buf_add_text(add(remarks, i == 0 ? label : "", is_warning), list->lines[i]);
    if (list->count > LIST_MOST) {
        buf_printf(add(remarks, "", is_warning), "and %zu more", list->count - LIST_MOST);
        emit_int(remarks_values(remarks), "more", (int64_t)(list->count - LIST_MOST));
    }
}

void remarks_tell_list(struct remarks *remarks, const char *label, const struct list *list)
{
    add_list(remarks, label, list, false);
}

void remarks_warn_list(struct remarks *remarks, const char *label, const struct list *list)
{
    add_list(remarks, label, list, true);
}

bool remarks_failed(const struct remarks *remarks)
{
    size_t count;
    const struct remark *items = remarks_items(remarks, &count);
    bool failed = remarks->items.failed;

    for (size_t i = 0; i < count; i++)
        failed |= items[i].text.failed || items[i].values.failed;
    return failed;
}

void remarks_print(const struct remarks *remarks, int label_width, bool apart, FILE *out)
{
    size_t count;
    const struct remark *items = remarks_items(remarks, &count);

    for (size_t i = 0; i < count; i++) {
        if (apart && i > 0 && items[i].export != items[i - 1].export)
            fputc('\n', out);
        fprintf(out, "%-*s%s\n", label_width,
                items[i].continues || label_width == 0 ? "" : items[i].label,
                buf_text(&items[i].text));
    }
}

/* A file's name need not be UTF-8, but JSON must be. */
static void add_as_utf8(struct buf *out, const char *bytes, size_t len)
{
    for (size_t at = 0, step; at<len; at += step> 0 ? step : 1) {
        if ((step = utf8_char_len(bytes + at, len - at)) > 0)
            buf_add(out, bytes + at, step);
        else
            buf_add_text(out, "\xef\xbf\xbd");
    }
}

void remarks_emit(const struct remarks *remarks, const char *key, struct buf *out)
{
    size_t count;
    const struct remark *items = remarks_items(remarks, &count);
    struct buf json = {0};

    emit_open(&json, NULL, '[');
    for (const struct remark *remark = items; count-- > 0; remark++) {
        emit_open(&json, NULL, '{');
        emit_string(&json, "label", remark->label);
        emit_string(&json, "text", buf_text(&remark->text));
        emit_bool(&json, "warning", remark->is_warning);
        if (remark->export > 0)
            emit_int(&json, "export", (int64_t)remark->export - 1);
        if (remark->values.len > 0) {
            emit_open(&json, "values", '{');
            buf_add(&json, remark->values.data, remark->values.len);
            emit_close(&json, '}');
        }
        emit_close(&json, '}');
    }
    emit_close(&json, ']');
    emit_key(out, key);
    add_as_utf8(out, json.data, json.len);
    out->failed |= json.failed;
    buf_free(&json);
}

static void remark_free(struct remark *remark)
{
    buf_free(&remark->text);
    buf_free(&remark->values);
}

void remarks_free(struct remarks *remarks)
{
    for (size_t i = 0; i < remarks->items.len / sizeof(struct remark); i++)
        remark_free((struct remark *)remarks->items.data + i);
    remark_free(&remarks->lost);
    buf_free(&remarks->items);
}
