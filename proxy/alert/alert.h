/* What an alert says: one event, or a summary of several of one type. It holds only names that the
 * admin gave, numbers, and the program's own words. */
#ifndef CORDON_PROXY_ALERT_ALERT_H
#define CORDON_PROXY_ALERT_ALERT_H

#include "proxy/run/members.h"

#include <cJSON.h>

enum alert_type {
    ALERT_ISOLATION,
    ALERT_RESTORATION,
    ALERT_HOLD,
    ALERT_OUTAGE,
    ALERT_WITHDRAWN_CLAIM,
    ALERT_TYPE_COUNT
};
extern const char *const alert_type_names[];

/* By type, the names under which an alert's `what` and `detail` are shown. `detail` may be NULL. */
extern const struct alert_members {
    const char *what, *detail;
} alert_members[ALERT_TYPE_COUNT];

enum {
    ALERT_MOST_AGENTS = 10
};

/* In a summary, all but `count` and the agents are those of the latest event. */
struct alert {
    enum alert_type type;
    int64_t count;
    int64_t at; /* In milliseconds since 1970. */
    char run_id[RUN_NAME_MAX + 1];
    char alias[RUN_NAME_MAX + 1];
    bool advisory;
    int64_t seq;  /* Of the decision or fallback, or else of the run's last entry at the time. */
    int64_t hold; /* An id, or 0. */
    char what[32];
    char detail[160];
    char agents[ALERT_MOST_AGENTS][AGENT_NAME_MAX + 1]; /* The first ones, each once. */
    size_t agent_count;
    bool has_more_agents;
};

void alert_add_agent(struct alert *alert, const char *name);
/* Makes `earlier` a summary of itself and `later`. */
void alert_merge(struct alert *earlier, const struct alert *later);
/* For an alert that moves behind a later one. It stops naming the agents of which that one says the
 * opposite, or an agent that is isolated would seem to have been restored since. */
void alert_pass(struct alert *moving, const struct alert *passed);
/* Emits the member "data". */
void alert_emit_data(struct buf *out, const struct alert *alert);
/* Reads that member into an alert that has its type. False if it makes no sense. */
MUST_USE bool alert_read_data(struct alert *alert, const cJSON *data);

#endif
