#include "proxy/base/log.h"

#include "journal/emit.h"
#include "journal/journal.h"
#include "proxy/base/log_writer.h"
#include "verifier/base/instant.h"
#include "verifier/base/utf8.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    TEXT_SIZE = 1024,
    FIELDS_BYTES = 8 * TEXT_SIZE,
    LINE_SIZE = FIELDS_BYTES + 3 * TEXT_SIZE, /* Quoting a clean message at most doubles it. */
};

const char *const log_level_names[] = {"debug", "info", "warning", "error", NULL};
const char *const log_format_names[] = {"text", "json", NULL};
struct log_settings log_settings = {LOG_INFO, LOG_TEXT};

/* Leaves one line of UTF-8, whatever a path or an upstream's error held. Returns `text`. */
static const char *clean(char *text)
{
    for (size_t left = strlen(text), at = 0, len; left > 0; at += len, left -= len) {
        len = utf8_char_len(text + at, left);
        if (len == 0 || (unsigned char)text[at] < ' ' || text[at] == 0x7F) {
            text[at] = '?';
            len = 1;
        }
    }
    return text;
}

static void add_field(struct buf *line, const struct log_field *field)
{
    bool json = log_settings.format == LOG_JSON;
    struct buf quoted = {0};
    char value[TEXT_SIZE];

    snprintf(value, sizeof value, "%s", field->value);
    clean(value);
    if (json)
        emit_key(line, field->name);
    else
        buf_printf(line, " %s=", field->name);
    if (field->is_number || (!json && strpbrk(value, " \"=\\") == NULL)) {
        buf_add_text(line, value);
        return;
    }
    emit_string(&quoted, NULL, value);
    buf_add_text(line, buf_text(&quoted));
    line->failed |= quoted.failed;
    buf_free(&quoted);
}

static void print(enum log_level level, const char *message, const struct buf *fields)
{
    const char *rest = fields->failed || fields->len > FIELDS_BYTES ? "" : buf_text(fields);
    int64_t now_ms = journal_clock_ms();
    char second[INSTANT_TEXT_SIZE], now[2 * INSTANT_TEXT_SIZE];
    char line[LINE_SIZE];
    struct buf quoted = {0};
    int len;

    instant_format(now_ms / 1000, second);
    snprintf(now, sizeof now, "%.*s.%03dZ", (int)strlen(second) - 1, second, (int)(now_ms % 1000));
    if (log_settings.format == LOG_TEXT) {
        len = snprintf(line, sizeof line, "%s %s: %s%s\n", now, log_level_names[level], message,
                       rest);
    } else {
        emit_string(&quoted, NULL, message);
        len = snprintf(line, sizeof line, "{\"time\":\"%s\",\"level\":\"%s\",\"message\":%s%s%s}\n",
                       now, log_level_names[level],
                       quoted.failed ? "\"out of memory\"" : buf_text(&quoted),
                       rest[0] != '\0' ? "," : "", rest);
    }
    log_write(line, (size_t)len);
    buf_free(&quoted);
}

void log_with(enum log_level level, const struct log_field *fields, const char *format, ...)
{
    struct buf written = {0};
    char message[TEXT_SIZE];
    va_list args;

    if (level < log_settings.level)
        return;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    for (; fields != NULL && fields->name != NULL; fields++) {
        if (fields->value != NULL)
            add_field(&written, fields);
    }
    print(level, clean(message), &written);
    buf_free(&written);
}
