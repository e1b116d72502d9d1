#include "proxy/console/lines.h"

#include "proxy/base/span.h"
#include "proxy/base/terminal.h"
#include "verifier/base/emit.h"
#include "verifier/base/instant.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_NAMES = 40
};

static const char *const kind_names[] = {"text",   "note",        "warning",  "met",   "missing",
                                         "action", "destination", "exposure", "effect"};

static void emit_shown(struct buf *out, const char *key, const struct buf *text)
{
    struct buf shown = {0};

    terminal_add_bytes(&shown, buf_text(text), text->len);
    emit_string(out, key, buf_text(&shown));
    out->failed |= text->failed || shown.failed;
    buf_free(&shown);
}

static void open_line(struct buf *out, enum line_kind kind, const struct buf *text)
{
    emit_open(out, NULL, '{');
    emit_string(out, "kind", kind_names[kind]);
    emit_shown(out, "text", text);
}

void lines_add_bytes(struct buf *out, enum line_kind kind, const struct buf *text,
                     const char *run_id)
{
    open_line(out, kind, text);
    if (run_id != NULL)
        emit_string(out, "runId", run_id);
    emit_close(out, '}');
}

/* A field keeps its line feeds and tabs, so that a mail or a script reads as it was written. */
static void emit_field(struct buf *out, const struct buf *name, const struct buf *value)
{
    struct buf shown = {.failed = value->failed};
    const char *bytes = buf_text(value);

    for (size_t start = 0, end = 0; end <= value->len; end++) {
        if (end < value->len && bytes[end] != '\n' && bytes[end] != '\t')
            continue;
        terminal_add_bytes(&shown, bytes + start, end - start);
        buf_add(&shown, bytes + end, end < value->len);
        start = end + 1;
    }
    emit_open(out, NULL, '{');
    if (name != NULL)
        emit_shown(out, "name", name);
    emit_string(out, "text", buf_text(&shown));
    emit_close(out, '}');
    out->failed |= shown.failed;
    buf_free(&shown);
}

/* A JSON object has a field for each member. Anything else is one field with no name. */
void lines_add_action(struct buf *out, const struct buf *words)
{
    const struct span object = span_parse(words, &(struct problem){0});
    struct member member = {0};

    open_line(out, LINE_ACTION, words);
    emit_open(out, "fields", '[');
    if (!span_next(object, &(struct member){0}))
        emit_field(out, NULL, words);
    while (span_next(object, &member)) {
        struct buf name = {0}, value = {0};

        span_text(member.key, &name);
        if (!span_text(member.value, &value))
            buf_add(&value, member.value.at, member.value.len);
        emit_field(out, &name, &value);
        buf_free(&name);
        buf_free(&value);
    }
    emit_close(out, ']');
    emit_close(out, '}');
}

void lines_write_time(struct buf *text, int64_t at)
{
    char instant[INSTANT_TEXT_SIZE];

    instant_format(at / 1000, instant);
    buf_printf(text, "%.10s %.8s UTC", instant, instant + sizeof "YYYY-MM-DD");
}

void lines_add(struct buf *out, enum line_kind kind, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    const int len = vasprintf(&text, format, args);
    va_end(args);
    if (len < 0) {
        out->failed = true;
        return;
    }
    lines_add_bytes(out, kind, &(struct buf){.data = text, .len = (size_t)len}, NULL);
    free(text);
}

void lines_list_name(struct buf *text, const char *name, size_t index, size_t count)
{
    if (index < MOST_NAMES)
        buf_printf(text, "%s%s", index == 0 ? "" : index + 1 < count ? ", " : " and ", name);
    else if (index == MOST_NAMES)
        buf_printf(text, " and %zu more", count - MOST_NAMES);
}

size_t lines_list_agents(struct buf *text, const bool *chosen, const struct names *agents)
{
    size_t count = 0;

    for (size_t agent = 0; agent < agents->count; agent++)
        count += chosen[agent];
    for (size_t agent = 0, index = 0; agent < agents->count; agent++) {
        if (chosen[agent])
            lines_list_name(text, agents->items[agent], index++, count);
    }
    return count;
}

void lines_list_edges(struct buf *text, const struct graph *edges, const struct names *agents)
{
    for (size_t i = 0; i < edges->count && i <= MOST_NAMES; i++) {
        lines_list_name(text, agents->items[edges->edges[i].from], i, edges->count);
        if (i < MOST_NAMES)
            buf_printf(text, " \xE2\x86\x92 %s", agents->items[edges->edges[i].to]);
    }
}
