/* What a person reads before acting, as a JSON list of {"kind", "text"}. The console and the
 * command line both show these, so each thing is worded once. */
#ifndef CORDON_PROXY_CONSOLE_LINES_H
#define CORDON_PROXY_CONSOLE_LINES_H

#include "proxy/intent/holds.h"

enum line_kind {
    LINE_TEXT,
    LINE_NOTE,
    LINE_WARNING,
    LINE_MET, /* This and the next are the items of a checklist. */
    LINE_MISSING,
    LINE_ACTION, /* An agent's own words. */
    LINE_DESTINATION,
    LINE_EXPOSURE,
};

/* Adds a line to a list that is open. Whatever could hide or reorder text is escaped. */
void lines_add(struct buf *out, enum line_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same for any bytes. With a `run_id`, the line is about an entry of that other run. */
void lines_add_bytes(struct buf *out, enum line_kind kind, const struct buf *text,
                     const char *run_id);
/* Adds the item at this index to a list of `count` names, which reads "A, B and C" in the end. */
void lines_list_name(struct buf *text, const char *name, size_t index, size_t count);

/* Adds what the hold's agent asks for, and why that waits. */
void lines_describe_hold(struct buf *out, const struct intents *intents, const struct hold *hold);

#endif
