#include "proxy/http/events.h"

#include "verifier/base/utf8.h"

#include <string.h>

static enum event_step end_line(struct event_reader *reader)
{
    struct buf *event = &reader->event;
    size_t start = reader->line, marks = 0, mark;
    bool comment;

    buf_add_text(event, "\n");
    if (event->failed)
        return EVENT_INCOMPLETE;
    /* A client drops a byte order mark at the start, and would then read another field. */
    while ((mark = utf8_mark_len(event->data + start + marks, event->len - start - marks)) > 0)
        marks += mark;
    event->len -= marks;
    memmove(event->data + start, event->data + start + marks, event->len - start + 1);
    if ((comment = event->data[start] == ':')) {
        event->len = start;
        buf_add_text(event, ":\n");
    }
    if (event->data[start] != '\n' && !(comment && start == 0)) {
        reader->line = event->len;
        return EVENT_INCOMPLETE;
    }
    reader->line = 0;
    return start == 0 ? EVENT_BLANK : EVENT_COMPLETE;
}

enum event_step events_read(struct event_reader *reader, const struct buf *input, size_t *at)
{
    enum event_step step = EVENT_INCOMPLETE;

    while (*at < input->len && step == EVENT_INCOMPLETE) {
        const char *text = input->data + *at;
        size_t len = *text != '\0' ? strcspn(text, "\r\n") : 1;

        if (len > 0)
            buf_add(&reader->event, text, len);
        else if (*text == '\r' || !reader->after_cr)
            step = end_line(reader);
        reader->after_cr = *text == '\r';
        *at += len > 0 ? len : 1;
    }
    return step;
}

static size_t line_length(const struct buf *event, size_t at)
{
    return (size_t)((const char *)memchr(event->data + at, '\n', event->len - at) - event->data) -
           at + 1;
}

static bool is_data(const char *line)
{
    return strncmp(line, "data:", 5) == 0 || strncmp(line, "data\n", 5) == 0;
}

void event_data(const struct buf *event, struct buf *out)
{
    for (size_t at = 0, len; at < event->len; at += len) {
        const char *line = event->data + at;

        len = line_length(event, at);
        if (is_data(line)) {
            size_t skip = line[4] == '\n' ? 4 : 5 + (line[5] == ' ');

            buf_add(out, line + skip, len - skip);
        }
    }
    if (out->len > 0)
        out->data[--out->len] = '\0';
}

void event_replace_data(struct buf *event, const struct buf *json)
{
    struct buf out = {.failed = json->failed};

    for (size_t at = 0, len; at < event->len - 1; at += len) {
        len = line_length(event, at);
        if (!is_data(event->data + at))
            buf_add(&out, event->data + at, len);
    }
    event_add_data(&out, json);
    buf_free(event);
    *event = out;
}

void event_add_data(struct buf *event, const struct buf *json)
{
    buf_add_text(event, "data: ");
    /* A line break in JSON is only ever white space. */
    for (const char *at = buf_text(json); *at != '\0'; at += strspn(at, "\r\n")) {
        buf_add(event, at, strcspn(at, "\r\n"));
        at += strcspn(at, "\r\n");
    }
    buf_add_text(event, "\n\n");
    event->failed |= json->failed;
}
