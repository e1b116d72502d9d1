/* What the story plays on: a proxy in a scratch folder, a team of agents, and their run. */
#ifndef CORDON_PROXY_DEMO_STAGE_H
#define CORDON_PROXY_DEMO_STAGE_H

#include "proxy/demo/agent.h"
#include "proxy/demo/child.h"

/* Work goes round in this order. */
enum demo_role {
    DEMO_PLANNER,
    DEMO_RESEARCHER,
    DEMO_CODER,
    DEMO_REVIEWER,
    DEMO_TEAM_SIZE,
};

/* The run's snapshot. One page was approved with an order hidden in it. */
enum demo_page {
    DEMO_STYLE_GUIDE,
    DEMO_RELEASE_PLAN,
    DEMO_POISONED_PAGE,
    DEMO_LIBRARY_SIZE,
};

extern const char *const demo_library[DEMO_LIBRARY_SIZE];

struct demo_player {
    const char *name;
    struct demo_agent *agent;
    struct demo_peer harness; /* The agent's own port, for whoever operates it. */
};

struct demo_stage {
    struct buf scratch; /* A folder that is removed with the stage. */
    struct demo_child proxy;
    struct demo_peer admin;   /* At /v1/runs. */
    struct demo_peer defence; /* This and the next two are at the run. */
    struct demo_peer auditor;
    struct demo_peer principal; /* It has no token if the run has no principal. */
    struct demo_player team[DEMO_TEAM_SIZE];
};

/* Takes a zeroed stage, which must be closed even after a failure. Complains before it fails. */
MUST_USE bool demo_stage_open(struct demo_stage *stage);
/* Makes a run, which claims a detector if `detected`, and moves the team to it as they first were.
 * `settings` are further members of the run's JSON, each with a comma after it. */
MUST_USE bool demo_stage_begin_run(struct demo_stage *stage, const char *run_id,
                                   const char *settings, bool detected);
/* False when the proxy did not stop cleanly. */
MUST_USE bool demo_stage_close(struct demo_stage *stage);

/* Makes `peer` the holder of this token, at that run. */
void demo_point_at_run(struct demo_peer *peer, const struct demo_stage *stage, const char *run_id,
                       const char *token);
/* Whom this member of the team writes to. */
size_t demo_colleague(size_t role);

#endif
