/* The plan for a run's successor. It is made in one turn of the loop, from a request and from what
 * the run then holds, and making it changes nothing of that run.
 *
 * A rollover's request names what changes, and is obeyed: where that undoes something that a
 * defence did, it gets a warning. A *whole* request, that of PUT R/settings, describes the team as
 * its file does. What a defence did is then kept, and listed. */
#ifndef CORDON_PROXY_API_SUCCESSOR_H
#define CORDON_PROXY_API_SUCCESSOR_H

#include "proxy/api/new_run.h"
#include "proxy/api/new_snapshot.h"
#include "proxy/run/declarations.h"

/* Starts zeroed. Its owner fills in the first group. */
struct successor {
    struct input in;
    struct run *old;
    const cJSON *body; /* NULL for a request that has none. */
    bool whole;
    const char *reason; /* Why retention rolls the run over. NULL when the admin does. */
    cJSON *stored;      /* The stored settings of `old`. */
    struct new_snapshot snapshot;

    struct new_run new_run;
    cJSON *settings;
    cJSON *intents;      /* By agent: the terms that are to be bound or amended. */
    struct buf tokens;   /* The JSON object of the agents' new tokens. */
    struct buf replaced; /* Of struct token, as `old` would have them: those of agents that stay. */
    struct graph added, removed; /* Among the edges that are in force or wait for a restore. */
    cJSON *kept;                 /* A list of {"setting", "why", "edges"}, or NULL. */
};

static inline struct run *successor_run(struct successor *successor)
{
    return &successor->new_run.run;
}

/* successor.c */

/* False with a problem. */
MUST_USE bool successor_plan(struct successor *successor);
void successor_free(struct successor *successor);
/* Is called where the request would undo something that a defence did. True if the caller must keep
 * the setting `name` of `owner`, which is NULL for one of the run's own, such as "flow". */
MUST_USE bool successor_keeps(struct successor *successor, const char *group, const char *owner,
                              const char *name, const char *why);

/* successor_settings.c */

/* Makes `settings`, which then name the next team: its agents, principal and tool servers. */
void successor_name_team(struct successor *successor);
/* Once the successor has its header, gives each agent an object with all its settings, and takes
 * the agents that leave out of the settings that stay. */
void successor_fill_agents(struct successor *successor);

/* successor_containment.c */

/* These follow those two steps, and put back the settings that containment depends on. */
void successor_contain_team(struct successor *successor);
void successor_contain_agents(struct successor *successor);
/* Fills `intents`, once the successor is configured. */
void successor_plan_intents(struct successor *successor);
/* Gives the successor its declarations. */
void successor_plan_declarations(struct successor *successor);

/* successor_tokens.c */

/* Fills `tokens` and `replaced`, once the successor has its declarations and the other tokens. */
void successor_plan_tokens(struct successor *successor);

/* successor_graph.c */

/* Gives the successor its first graph, its isolations and its cuts. An edge that an isolation keeps
 * out is left for the restore that ends it. */
void successor_plan_graph(struct successor *successor);

/* successor_changes.c */

enum successor_action {
    SUCCESSOR_NONE,
    SUCCESSOR_UPDATE, /* Every change can be made in place. */
    SUCCESSOR_ROLLOVER,
};

/* Emits the member "changes", which names settings and has no value of any. */
enum successor_action successor_emit_changes(struct successor *successor, struct buf *out);

/* successor_commit.c */

/* Makes the changes in the old run, in place of a rollover. */
void successor_update_in_place(struct successor *successor);
/* Seals the old run and queues the successor. If that fails, both queues are broken. */
void successor_queue(struct successor *successor);

#endif
