/* Splits a stream of server-sent events, as a client would. */
#ifndef CORDON_PROXY_HTTP_EVENTS_H
#define CORDON_PROXY_HTTP_EVENTS_H

#include "verifier/base/buf.h"

/* Starts zeroed. The owner frees `event`. */
struct event_reader {
    /* The event so far. Each line ends in "\n" whatever it came with, and comments are blanked. */
    struct buf event;
    size_t line; /* Where its unfinished line starts. */
    bool after_cr;
};

enum event_step {
    EVENT_INCOMPLETE,
    EVENT_COMPLETE,
    EVENT_BLANK, /* A comment or an empty line between events, which says nothing. */
};

/* Reads from *at, which it moves, up to the end of an event or of the input. After any step but
 * EVENT_INCOMPLETE, `event` is the caller's to use, and must then be emptied. */
enum event_step events_read(struct event_reader *reader, const struct buf *input, size_t *at);
/* Adds a complete event's data. */
void event_data(const struct buf *event, struct buf *out);
/* Whether a client takes a complete event for one of this type. With none, it is a "message". */
bool event_has_type(const struct buf *event, const char *type);
/* Keeps only the `id` and `retry` of a complete event. With neither, it is left empty. */
void event_keep_position(struct buf *event);
/* Adds to the id of a complete event, if it has one. */
void event_extend_id(struct buf *event, const char *suffix);
/* Gives a complete event other data, which is JSON. */
void event_replace_data(struct buf *event, const struct buf *json);
/* Ends an event with this data. */
void event_add_data(struct buf *event, const struct buf *json);

#endif
