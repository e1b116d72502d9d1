/* What a report gathers while a record is judged. It does not grow with deliveries. */
#ifndef CORDON_PROXY_CONSOLE_ACCOUNT_H
#define CORDON_PROXY_CONSOLE_ACCOUNT_H

#include "proxy/console/sentence.h"
#include "verifier/rules/history.h"
#include "verifier/rules/reach.h"

/* Each telling has its own cap, so that a flood of attempts cannot push the defence off the page.
 */
enum {
    DEFENCE_ROWS = 200,
    ATTEMPT_ROWS = 40,
    TOOL_ROWS = 40,
};

/* One entry, or several with the same sentence and no other row between. */
struct timeline_row {
    enum telling telling;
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
    int64_t tool_calls; /* That went ahead. */
    int64_t first_at;
    int64_t told[TELLING_NONE + 1];
    int64_t left_out[TELLING_NONE];
    size_t rows[TELLING_NONE];
};

/* Starts zeroed. */
struct account {
    struct history history;
    struct tally tally;
    struct timeline_row rows[DEFENCE_ROWS + 2 * ATTEMPT_ROWS];
    size_t row_count;
    struct tool_row tools[TOOL_ROWS];
    size_t tool_count;
    struct graph edges;  /* Each that was ever open or crossed, in no order. */
    struct reach *reach; /* Of the chosen subject, if there is one. */

    /* The rest is the account's own. */
    struct record_observer observers[2];
    struct hashmap traffic;
    struct reach *reach_of_all;
    struct buf sentence;
    bool has_subject;
    bool follows_subject;
    uint32_t subject;
};

const struct record_observer *account_observer(struct account *account);
/* After a record has passed: the next pass follows the first agent that a decision isolated, or
 * else the one that reached the most others. */
void account_choose_subject(struct account *account);
int64_t account_messages(const struct account *account, struct edge edge);
void account_free(struct account *account);

#endif
