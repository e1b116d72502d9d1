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
    LINE_EFFECT, /* What an answer to a hold does. Any further effects follow it. */
};

/* Adds a line to a list that is open. Whatever could hide or reorder text is escaped. */
void lines_add(struct buf *out, enum line_kind kind, const char *format, ...) PRINTF_LIKE(3, 4);
/* The same for any bytes. With a `run_id`, the line is about an entry of that other run. */
void lines_add_bytes(struct buf *out, enum line_kind kind, const struct buf *text,
                     const char *run_id);
/* Adds an agent's own words as they are, and also taken apart into "fields" for reading. */
void lines_add_action(struct buf *out, const struct buf *words);
/* Adds a time in milliseconds to a text, as "2026-03-01 14:05:09 UTC". */
void lines_write_time(struct buf *text, int64_t at);
/* Adds the item at this index to a list of `count` names, which reads "A, B and C" in the end. */
void lines_list_name(struct buf *text, const char *name, size_t index, size_t count);
/* Adds such a list of the agents that are flagged, and returns how many there are. */
size_t lines_list_agents(struct buf *text, const bool *chosen, const struct names *agents);
/* Adds such a list of edges, each as "A → B". */
void lines_list_edges(struct buf *text, const struct graph *edges, const struct names *agents);

/* Adds what the hold's agent asks for, and why that waits. */
void lines_describe_hold(struct buf *out, const struct intents *intents, const struct hold *hold);
/* Adds a few words for it, such as "coder's call of mail/send". They hold no argument. */
void hold_write_title(struct buf *text, const struct intents *intents, const struct hold *hold);
/* Emits the members that let a list tell holds apart: "title", "excerpt" and "lapsesAt". */
void hold_emit_brief(struct buf *out, const struct intents *intents, const struct hold *hold);

#endif
