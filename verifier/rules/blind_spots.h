/* Where a reach cannot see: tool servers that two agents used, and whose calls leave no deliveries,
 * and stores from which an agent's harness took a result that it never posted. It takes the runs of
 * a line in order, and knows agents and servers by name. */
#ifndef CORDON_VERIFIER_RULES_BLIND_SPOTS_H
#define CORDON_VERIFIER_RULES_BLIND_SPOTS_H

#include "verifier/base/hashmap.h"
#include "verifier/base/node.h"
#include "verifier/rules/record.h"

/* Starts zeroed, and all of it is private. It grows with the pairs of a server and its user. */
struct tool_users {
    struct buf of_ended_runs; /* Sorted by server and then by agent. */
    struct buf current;
    struct hashmap places; /* Where each pair is in `current`. */
    const struct header *header;
    uint8_t *marks; /* By agent. */
};

/* An agent that used a server. */
struct tool_user {
    char *server;
    char *agent;   /* NULL in a row which only says that the server has been a store. */
    bool unseen;   /* A call was made while the server was no store. */
    bool unposted; /* It asked for a call to the store, and the run has no result of that. */
    bool awaiting; /* No delivery from the server has followed its last call in the run. */
};

struct blind_spot {
    const struct tool_user *users; /* At least one, in order of name. */
    size_t count;
    bool in_reach; /* Otherwise the reach has none of its users. */
    bool unposted; /* It is a store that was reached, and is blind only for want of a result. */
};

/* Whether an agent is the subject of a reach, or was reached. */
struct reached {
    bool (*has)(const void *context, const char *agent);
    const void *context;
    const char *subject;
    bool backward; /* `has` tells instead whether the agent could have reached the subject. */
};

/* These three are false when memory runs out. Beginning again forgets a run that has not ended. */
MUST_USE bool tool_users_begin_run(struct tool_users *users, const struct header *header);
MUST_USE bool tool_users_feed(struct tool_users *users, const struct entry *entry);
/* The manifest names the run's stores, and the results that were not posted. With NULL the record
 * decides: a server is a store to a user if it is listed as an agent, did nothing that only an
 * agent can, and answered the last call. */
MUST_USE bool tool_users_end_run(struct tool_users *users, const struct node *manifest);
struct record_observer tool_users_observer(struct tool_users *users,
                                           const struct record_observer *next);
void tool_users_free(struct tool_users *users);

/* Gives the blind spots of the ended runs in order of server. The cursor starts at 0. */
bool blind_spot_next(const struct tool_users *users, struct reached reached, size_t *cursor,
                     struct blind_spot *out);

/* What is said of its server, as the middle of a sentence. */
static inline const char *blind_spot_cause(const struct blind_spot *spot)
{
    return spot->unposted ? "gave a result that was not posted" : "is not shared";
}

#endif
