/* A reach through the runs of a line. Each run is followed by reach.c, starting from all who had
 * been reached before it. They are known by name, so one that leaves and comes back is still
 * reached.
 *
 * A backward one takes the runs newest first, each with its entries in order. Its arrivals are the
 * agents that could have reached the subject. Each has only `agent`, and the latest `run_id` from
 * which it could. */
#ifndef CORDON_VERIFIER_RULES_LINE_REACH_H
#define CORDON_VERIFIER_RULES_LINE_REACH_H

#include "verifier/rules/blind_spots.h"
#include "verifier/rules/reach.h"

/* How an agent was first reached. The subject's has only `agent`. */
struct arrival {
    const struct arrival *from;
    const char *run_id;
    int64_t seq; /* These three are as in a hop, but the depth counts the whole line. */
    int64_t write_seq;
    uint32_t depth;
    char agent[];
};

/* The caller fills in the first part and zeroes the rest. It tells of the runs that have ended. */
struct line_reach {
    const char *subject;
    int64_t from_seq; /* In the first run. */
    bool backward;

    struct arrival **arrivals; /* By name, with the subject's once a run has listed it. */
    size_t count;
    size_t runs;
    int64_t deliveries;
    int64_t tool_calls;
    struct tool_users users;

    /* The rest is private. */
    const struct header *header;
    struct reach *reach;
};

/* These three are false when memory runs out. Beginning again forgets a run that has not ended. The
 * header is borrowed until the run ends, and the manifest is as tool_users_end_run takes it. */
MUST_USE bool line_reach_begin_run(struct line_reach *line, const struct header *header);
MUST_USE bool line_reach_feed(struct line_reach *line, const struct entry *entry);
MUST_USE bool line_reach_end_run(struct line_reach *line, const struct node *manifest);
struct record_observer line_reach_observer(struct line_reach *line);
void line_reach_free(struct line_reach *line);

struct reached line_reach_reached(const struct line_reach *line);
/* Fills in the path that ends in an arrival, in order, and returns its length. A path longer than
 * `most` loses its start, which is the path to path[0]->from. */
size_t arrival_path(const struct arrival *arrival, const struct arrival **path, size_t most);

#endif
