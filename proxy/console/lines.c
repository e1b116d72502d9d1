#include "proxy/console/lines.h"

#include "proxy/base/terminal.h"
#include "verifier/base/emit.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_NAMES = 40
};

static const char *const kind_names[] = {"text",    "note",   "warning",     "met",
                                         "missing", "action", "destination", "exposure"};

void lines_add_bytes(struct buf *out, enum line_kind kind, const struct buf *text,
                     const char *run_id)
{
    struct buf shown = {0};

    terminal_add_bytes(&shown, buf_text(text), text->len);
    emit_open(out, NULL, '{');
    emit_string(out, "kind", kind_names[kind]);
    emit_string(out, "text", buf_text(&shown));
    if (run_id != NULL)
        emit_string(out, "runId", run_id);
    emit_close(out, '}');
    out->failed |= text->failed || shown.failed;
    buf_free(&shown);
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
