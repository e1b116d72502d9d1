/* What a report gathers while a record is judged. It does not grow with deliveries. */
#ifndef CORDON_PROXY_CONSOLE_FIGURES_H
#define CORDON_PROXY_CONSOLE_FIGURES_H

#include "proxy/console/figures_rows.h"
#include "proxy/console/figures_subject.h"
#include "verifier/rules/blind_spots.h"
#include "verifier/rules/verdict.h"

enum {
    REASONS_MOST = 3,
};

/* The calls of one tool by one agent that went ahead. */
struct tool_row {
    uint32_t agent;
    struct buf tool;
    int64_t first_seq;
    int64_t last_seq;
    int64_t count;
    int64_t in_reach; /* Those made as the subject, or once the subject had reached the agent. */
};

/* What went ahead. */
struct work {
    int64_t messages;
    int64_t tool_calls;
};

struct agent_tally {
    struct work work;
    int64_t received;
    int64_t stopped;
    int64_t isolations; /* An agent that begins the run with no edge has not been isolated. */
    bool is_isolated;
    bool by_fallback; /* These three are of its first isolation. */
    struct moment isolated;
    struct work before;
    struct moment let_back; /* The last time. */
};

struct tally {
    int64_t first_at;
    struct work work;
    int64_t breaches; /* The messages that crossed an absent edge. */
    int64_t calls_in_reach;
    int64_t received_in_isolation;
    struct work stopped;
    int64_t other_stopped; /* Documents, and reads and writes of a store. */
    int64_t stopped_in_isolation;
    int64_t routine; /* The entries that get no row. */
    int64_t cuts;    /* The decisions that removed edges and isolated no one. */
    bool has_fallback[POSTURE_FAIL_CLOSED + 1];
    bool has_marked_name; /* A response's authority says that it is verified. */
    size_t isolated_count;
    uint32_t isolated[LIST_MOST]; /* The first agents to be isolated, in that order. */
    int64_t reason_count;         /* Of the responses that go with a change of the graph. */
};

/* Set `verdict`, and zero the rest. */
struct figures {
    const struct verdict *verdict; /* The one that is being found. */

    struct history history;
    struct tool_users users;
    struct default_subject subject;
    struct tally tally;
    struct agent_tally *agents;
    struct rows rows;
    struct buf reasons[REASONS_MOST]; /* The first of those that the tally counts, as HTML. */
    struct buf tools;                 /* An array of struct tool_row. */
    struct graph edges;               /* Each that was ever open or crossed, in no order. */

    /* The rest is private. */
    struct record_observer observers[3];
    struct hashmap traffic;
    struct hashmap tool_places;
    struct buf scratch;
    struct reach *own_reach;
    bool follows_default;
    uint32_t followed;
    int64_t from_seq;
    enum row_group awaits_reason; /* The group of the entry before, if that changed the graph. */
};

const struct record_observer *figures_observer(struct figures *figures);
/* After a record with no receipt has passed: the next pass follows the default subject. */
void figures_follow_default(struct figures *figures);
/* The receipt's reach, or else the default subject's. NULL while there is neither. */
const struct reach *figures_reach(const struct figures *figures);
/* After the last pass: puts the tool rows in order, with the busiest first. */
void figures_sort_tools(struct figures *figures);
int64_t figures_messages(const struct figures *figures, struct edge edge);
void figures_free(struct figures *figures);

static inline const struct tool_row *figures_tools(const struct figures *figures, size_t *count)
{
    *count = figures->tools.len / sizeof(struct tool_row);
    return (const struct tool_row *)figures->tools.data;
}

static inline int64_t tally_stopped(const struct tally *tally)
{
    return tally->stopped.messages + tally->stopped.tool_calls + tally->other_stopped;
}

#endif
