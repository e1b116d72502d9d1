/* The rows of a report's timeline. They are kept in groups, each with room of its own, so that a
 * flood of one kind pushes no other off the page. A full group keeps its first rows and its last.
 */
#ifndef CORDON_PROXY_CONSOLE_FIGURES_ROWS_H
#define CORDON_PROXY_CONSOLE_FIGURES_ROWS_H

#include "verifier/rules/history.h"

enum row_group {
    GROUP_ISOLATION, /* An entry that isolated an agent or let one back, and the reason for it. */
    GROUP_CHANGE,    /* Any other decision that changed the graph or fallback, and its reason. */
    GROUP_ACT,       /* Other responses, restarts and restorations. */
    GROUP_WATCH,     /* Assessments, and decisions that changed nothing. */
    GROUP_STOPPED,
    GROUP_BREACH,
    GROUP_COUNT
};

/* One entry, or several with the same sentence. With no sentence, it is a group's gap. */
struct row {
    enum row_group group;
    struct moment first;
    int64_t last_seq;
    int64_t count;
    struct buf sentence; /* HTML. */
};

/* Starts zeroed, and all of it is private. */
struct rows {
    struct group {
        struct row *kept;
        size_t count; /* Of all the rows that it has had. */
        struct row gap;
    } groups[GROUP_COUNT];
    int64_t newest;      /* The seq at which the newest row began. */
    int64_t last_change; /* The seq of the last row that changed the graph. */
};

/* False when memory runs out. */
MUST_USE bool rows_add(struct rows *rows, enum row_group group, struct moment at,
                       const struct buf *sentence);
/* Adds a struct row for each row and gap, in the journal's order. They borrow their sentences. */
void rows_list(const struct rows *rows, struct buf *out);
void rows_free(struct rows *rows);

#endif
