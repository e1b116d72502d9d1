/* What a report gathers while a record is judged. It does not grow with deliveries. */
#ifndef CORDON_PROXY_CONSOLE_SUMMARY_H
#define CORDON_PROXY_CONSOLE_SUMMARY_H

#include "proxy/console/sentence.h"
#include "verifier/rules/blind_spots.h"
#include "verifier/rules/history.h"
#include "verifier/rules/reach.h"

/* Each kind of row has its own cap, so that a flood of attempts cannot push the defence off the
 * page.
 */
enum {
    DEFENCE_ROWS = 200,
    ATTEMPT_ROWS = 40,
    TOOL_ROWS = 40,
};

/* One entry, or several with the same sentence and no other row between. */
struct timeline_row {
    enum timeline_kind kind;
    struct moment first;
    int64_t last_seq;
    int64_t count;
    struct buf sentence; /* HTML. */
};

/* The calls of one tool by one agent that went ahead. */
struct tool_row {
    uint32_t agent;
    struct buf tool;
    int64_t first_seq;
    int64_t last_seq;
    int64_t count;
};

struct tally {
    int64_t entries;
    int64_t delivered;
    int64_t tool_calls; /* Only those that were not refused. */
    int64_t first_at;
    int64_t of_kind[TIMELINE_ROUTINE + 1];
    int64_t left_out[TIMELINE_ROUTINE];
    size_t rows[TIMELINE_ROUTINE];
};

/* Starts zeroed. */
struct summary {
    struct history history;
    struct tool_users users;
    struct tally tally;
    struct timeline_row rows[DEFENCE_ROWS + 2 * ATTEMPT_ROWS];
    size_t row_count;
    struct tool_row tools[TOOL_ROWS];
    size_t tool_count;
    struct graph edges;  /* Each that was ever open or crossed, in no order. */
    struct reach *reach; /* NULL until a subject has been chosen. */

    /* The rest is private. */
    struct record_observer observers[3];
    struct hashmap traffic;
    struct reach *reach_of_all;
    struct buf sentence;
    bool has_subject;
    bool follows_subject;
    uint32_t subject;
};

const struct record_observer *summary_observer(struct summary *summary);
/* After a record has passed: the next pass follows the first agent that a decision isolated, or
 * else the one that reached the most others. */
void summary_choose_subject(struct summary *summary);
int64_t summary_messages(const struct summary *summary, struct edge edge);
void summary_free(struct summary *summary);

#endif
