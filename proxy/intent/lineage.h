/* Lineage: whose data an action uses, followed through what agents read, write and send. */
#ifndef CORDON_PROXY_INTENT_LINEAGE_H
#define CORDON_PROXY_INTENT_LINEAGE_H

#include "proxy/intent/state.h"

/* How data moves in one action. */
struct flow {
    struct origin origin;
    struct digest hash;
    enum zone destination;
    bool crosses; /* It is another agent's, and leaves the zone or is raised in classification. */
    bool failed;  /* Memory ran out. */
};

struct flow lineage_flow(const struct intents *intents, const struct intent *intent,
                         const struct action *action, const struct traits *traits, int64_t now);
/* Has a trace follow an action that ran. */
void trace_follow(struct trace *trace, const struct action *action, const struct flow *flow,
                  int64_t now);
/* Leaves the origin with the action's target: a receiver, which may be NULL, or else a resource. */
void lineage_hand_on(struct intent *receiver, uint32_t sender, const struct flow *flow,
                     int64_t now);
void lineage_mark(struct intents *intents, uint32_t writer, const struct action *action,
                  const struct flow *flow, int64_t now);
/* "scheme.authority" */
void lineage_domain(const char *resource, char out[LABEL_SIZE]);

static inline size_t trace_link_count(const struct trace *trace)
{
    return trace->links.len / sizeof(struct data_use);
}

static inline struct data_use *trace_link(const struct trace *trace, size_t index)
{
    return (struct data_use *)(void *)trace->links.data + index;
}

static inline bool lineage_lasts(int64_t at, int64_t now)
{
    return at != 0 && now - at < LINEAGE_MS;
}

/* A copy of a trace for another team, without its links to agents that have left. The caller frees
 * its `links`, which have failed if memory ran out. */
struct trace trace_for_team(const struct trace *trace, const struct names *old,
                            const struct names *team);
void trace_emit(struct buf *out, const char *key, const struct trace *trace,
                const struct names *agents);
MUST_USE bool trace_load(struct trace *trace, const cJSON *value, const struct names *agents);
/* An object_visitor for FACT_MARK, with the intents as its context. */
bool marks_load(void *context, const struct fact_key *key, const cJSON *value);

/* Forgets the oldest marks, if they have expired. */
void marks_expire(struct intents *intents, int most, int64_t now);
/* Gives all the marks to a successor that has none. */
void marks_move(struct intents *to, struct intents *from);

#endif
