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

/* Where the line's value starts, or NULL if it is another field. The value ends in "\n". */
static const char *value_of(const char *line, const char *field)
{
    const size_t len = strlen(field);

    if (strncmp(line, field, len) != 0)
        return NULL;
    if (line[len] == ':')
        return line + len + 1 + (line[len + 1] == ' ');
    return line[len] == '\n' ? line + len : NULL;
}

void event_data(const struct buf *event, struct buf *out)
{
    for (size_t at = 0, len; at < event->len; at += len) {
        const char *line = event->data + at, *value = value_of(line, "data");

        len = line_length(event, at);
        if (value != NULL)
            buf_add(out, value, len - (size_t)(value - line));
    }
    if (out->len > 0)
        out->data[--out->len] = '\0';
}

/* The value of the last line with this field, which is the one that counts. Or NULL. */
static const char *last_value(const struct buf *event, const char *field)
{
    const char *last = NULL, *value;

    for (size_t at = 0; at < event->len; at += line_length(event, at)) {
        if ((value = value_of(event->data + at, field)) != NULL)
            last = value;
    }
    return last;
}

bool event_has_type(const struct buf *event, const char *type)
{
    const char *given = last_value(event, "event");

    if (given == NULL || *given == '\n')
        given = "message\n";
    return strncmp(given, type, strlen(type)) == 0 && given[strlen(type)] == '\n';
}

void event_keep_position(struct buf *event)
{
    struct buf out = {0};

    for (size_t at = 0, len; at < event->len; at += len) {
        const char *line = event->data + at;

        len = line_length(event, at);
        if (value_of(line, "id") != NULL || value_of(line, "retry") != NULL)
            buf_add(&out, line, len);
    }
    if (out.len > 0)
        buf_add_text(&out, "\n");
    buf_free(event);
    *event = out;
}

void event_extend_id(struct buf *event, const char *suffix)
{
    const char *id = last_value(event, "id");
    struct buf out = {0};
    size_t end;

    if (id == NULL || *id == '\n')
        return;
    end = (size_t)(id - event->data);
    end += line_length(event, end) - 1;
    buf_add(&out, event->data, end);
    buf_add_text(&out, suffix);
    buf_add(&out, event->data + end, event->len - end);
    buf_free(event);
    *event = out;
}

void event_replace_data(struct buf *event, const struct buf *json)
{
    struct buf out = {.failed = json->failed};

    for (size_t at = 0, len; at < event->len - 1; at += len) {
        len = line_length(event, at);
        if (value_of(event->data + at, "data") == NULL)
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
