#include "verifier/base/facts.h"

#include "verifier/base/utf8.h"

#include <stdarg.h>
#include <stdlib.h>

const struct fact_line *facts_items(const struct facts *facts, size_t *count)
{
    *count = facts->items.len / sizeof(struct fact_line);
    return (const struct fact_line *)facts->items.data;
}

static struct fact_line *last(struct facts *facts)
{
    return facts->items.failed || facts->items.len == 0
               ? &facts->lost
               : (struct fact_line *)(facts->items.data + facts->items.len) - 1;
}

struct buf *facts_text(struct facts *facts)
{
    return &last(facts)->text;
}

struct buf *facts_values(struct facts *facts)
{
    return &last(facts)->values;
}

static struct buf *add(struct facts *facts, const char *label, bool is_warning)
{
    const bool continues = *label == '\0' && facts->items.len > 0;
    const struct fact_line fact = {continues ? last(facts)->label : label, continues, is_warning,
                                   .export = facts->export};

    buf_add(&facts->items, &fact, sizeof fact);
    return facts_text(facts);
}

PRINTF_LIKE(2, 0) static void add_formatted(struct buf *out, const char *format, va_list args)
{
    char *text;

    if ((out->failed = vasprintf(&text, format, args) < 0))
        return;
    buf_add_text(out, text);
    free(text);
}

void facts_tell(struct facts *facts, const char *label, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_formatted(add(facts, label, false), format, args);
    va_end(args);
}

void facts_warn(struct facts *facts, const char *label, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    add_formatted(add(facts, label, true), format, args);
    va_end(args);
}

static void add_list(struct facts *facts, const char *label, const struct list *list,
                     bool is_warning)
{
    for (size_t i = 0; i < list->count && i < LIST_MOST; i++)
        buf_add_text(add(facts, i == 0 ? label : "", is_warning), list->lines[i]);
    if (list->count > LIST_MOST) {
        buf_printf(add(facts, "", is_warning), "and %zu more", list->count - LIST_MOST);
        emit_int(facts_values(facts), "more", (int64_t)(list->count - LIST_MOST));
    }
}

void facts_tell_list(struct facts *facts, const char *label, const struct list *list)
{
    add_list(facts, label, list, false);
}

void facts_warn_list(struct facts *facts, const char *label, const struct list *list)
{
    add_list(facts, label, list, true);
}

bool facts_failed(const struct facts *facts)
{
    size_t count;
    const struct fact_line *items = facts_items(facts, &count);
    bool failed = facts->items.failed;

    for (size_t i = 0; i < count; i++)
        failed |= items[i].text.failed || items[i].values.failed;
    return failed;
}

void facts_print(const struct facts *facts, int label_width, bool apart, FILE *out)
{
    size_t count;
    const struct fact_line *items = facts_items(facts, &count);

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

void facts_emit(const struct facts *facts, const char *key, struct buf *out)
{
    size_t count;
    const struct fact_line *items = facts_items(facts, &count);
    struct buf json = {0};

    emit_open(&json, NULL, '[');
    for (const struct fact_line *fact = items; count-- > 0; fact++) {
        emit_open(&json, NULL, '{');
        emit_string(&json, "label", fact->label);
        emit_string(&json, "text", buf_text(&fact->text));
        emit_bool(&json, "warning", fact->is_warning);
        if (fact->export > 0)
            emit_int(&json, "export", (int64_t)fact->export - 1);
        if (fact->values.len > 0) {
            emit_open(&json, "values", '{');
            buf_add(&json, fact->values.data, fact->values.len);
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

static void fact_free(struct fact_line *fact)
{
    buf_free(&fact->text);
    buf_free(&fact->values);
}

void facts_free(struct facts *facts)
{
    for (size_t i = 0; i < facts->items.len / sizeof(struct fact_line); i++)
        fact_free((struct fact_line *)facts->items.data + i);
    fact_free(&facts->lost);
    buf_free(&facts->items);
}
