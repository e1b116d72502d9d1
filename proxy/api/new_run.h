/* A new run on its way to the store: the first of its line, or a successor. Once stored it is
 * loaded like any other. */
#ifndef CORDON_PROXY_API_NEW_RUN_H
#define CORDON_PROXY_API_NEW_RUN_H

#include "proxy/run/tokens.h"

/* The members of each request that describes a run. */
#define RUN_SETTINGS                                                                               \
    "alias", "enforcement", "agents", "edges", "claims", "restoration", "tools", "snapshot",       \
        "componentProfile", "inspector", "watchdog", "intent", "intents", "principal", "flow",     \
        "keep", "roles", "retention", "actions", "alerts"

enum {
    QUICK_BODY_BYTES = 64 * 1024 /* A larger request is read in the pool for long jobs. */
};

/* Starts zeroed. Its owner applies the settings to `run`, and gives `topology` its edges. */
struct new_run {
    struct run run;
    struct entry topology;
    struct buf header;
    struct buf config;
    struct buf profile;
    struct buf warnings; /* From new_run_warn. Each ends in a NUL. */
};

/* Gives the row a random run id. */
void new_run_choose_id(struct run_row *row, struct problem *problem);
/* Makes the journal, under the row's id. `snapshot_root` is NULL for a run with no snapshot. */
void new_run_begin(struct new_run *new_run, const cJSON *settings,
                   const struct digest *snapshot_root, struct problem *problem);
/* Gives the run a token with the model's role and agent, and emits it under that name. A token that
 * an agent's settings give is taken out of them, so that it is not stored. */
void new_run_issue_token(struct new_run *new_run, struct input in, struct token model,
                         cJSON *settings, struct buf *out);
/* Checks the member "intents" of a request, which may be NULL, once the run is configured. */
void new_run_check_intents(const struct new_run *new_run, struct input in, const cJSON *intents);
void new_run_warn(struct new_run *new_run, const char *format, ...) PRINTF_LIKE(2, 3);
/* Emits the member "warnings": those, and what is odd about the run's settings. */
void new_run_emit_warnings(const struct new_run *new_run, struct buf *out);
/* Copies the settings to be stored. */
void new_run_keep_settings(struct new_run *new_run, const cJSON *settings);
/* Queues the first entry, the settings and the components' first facts, or else nothing. It must be
 * called on the loop. */
MUST_USE bool new_run_queue(struct new_run *new_run, struct problem *problem);
void new_run_free(struct new_run *new_run);

#endif
