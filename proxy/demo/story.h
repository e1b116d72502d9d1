/*
 * The steps of the story, which demo.c plays in order. A step acts, checks what came of it, and
 * only then says so. One that returns false has complained.
 */
#ifndef CORDON_PROXY_DEMO_STORY_H
#define CORDON_PROXY_DEMO_STORY_H

#include "proxy/demo/detector.h"
#include "verifier/evidence/files.h"

#include <signal.h>

struct demo_story {
    const char *out_dir;
    struct demo_stage stage;
    bool exposed[DEMO_TEAM_SIZE]; /* Who met the poison, by the agents' own account. */
    struct demo_finding finding;
    struct buf files[FILE_ANY_COUNT]; /* The export. */
};

/* team.c: what the agents do. */
bool demo_work_honestly(struct demo_story *story);
bool demo_plant_page(struct demo_story *story);
bool demo_spread_poison(struct demo_story *story);
bool demo_send_while_isolated(struct demo_story *story);
bool demo_act_while_isolated(struct demo_story *story);
bool demo_resume_work(struct demo_story *story);

/* defence.c: what the defence does about it. */
bool demo_find_poison(struct demo_story *story);
bool demo_isolate(struct demo_story *story);
bool demo_restore_too_soon(struct demo_story *story);
bool demo_repair(struct demo_story *story);
bool demo_restore(struct demo_story *story);
bool demo_seal(struct demo_story *story);

/* audit.c: what a stranger can check afterwards. */
bool demo_export(struct demo_story *story);
bool demo_verify(struct demo_story *story);
bool demo_tamper(struct demo_story *story);

/* payment.c: what Cordon stops with no defence running. */
bool demo_hold_payment(struct demo_story *story);

/* live.c: keeps a new run going until one of `stoppers`, which must be blocked, arrives. */
bool demo_go_live(struct demo_stage *stage, const sigset_t *stoppers);

#endif
