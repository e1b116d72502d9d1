#include "proxy/cli/print.h"

#include "journal/emit.h"
#include "proxy/base/terminal.h"
#include "proxy/cli/command.h"
#include "proxy/remote/remote.h"

#include <stdarg.h>
#include <stdlib.h>

/* A line that memory has no room for must not pass for a shorter one. */
static void put_line(FILE *out, const char *text)
{
    struct buf shown = {0};

    if (text != NULL)
        terminal_add_text(&shown, text);
    if (text == NULL || shown.failed)
        exit(command_failed("out of memory"));
    fprintf(out, "%s\n", buf_text(&shown));
    buf_free(&shown);
}

void print_text(FILE *out, const char *format, ...)
{
    va_list args;
    char *text;

    va_start(args, format);
    if (vasprintf(&text, format, args) < 0)
        text = NULL;
    va_end(args);
    put_line(out, text);
    free(text);
}

void print_json(const cJSON *value)
{
    struct buf text = {0};

    if (value != NULL)
        emit_canonical(&text, NULL, value);
    put_line(stdout, text.failed ? NULL : text.data);
    buf_free(&text);
}

static const char *mark_of(const char *kind)
{
    static const char *const marks[][2] = {
        {"warning", "! "},  {"met", "[x] "},         {"missing", "[ ] "},
        {"action", "  > "}, {"destination", "  - "}, {"exposure", "  - "},
    };

    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (strcmp(kind, marks[i][0]) == 0)
            return marks[i][1];
    }
    return "";
}

void print_lines(FILE *out, const cJSON *object)
{
    const cJSON *lines = remote_member(object, "lines");
    const cJSON *line;

    cJSON_ArrayForEach (line, lines)
        print_text(out, "  %s%s", mark_of(remote_text(line, "kind")), remote_text(line, "text"));
}
