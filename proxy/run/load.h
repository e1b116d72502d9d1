/* Loading a run: replaying its journal, and reading the state beside it. Runs on a worker. */
#ifndef CORDON_PROXY_RUN_LOAD_H
#define CORDON_PROXY_RUN_LOAD_H

#include "proxy/run/run.h"

/* Whether loading the run would keep a worker for long. */
bool load_is_heavy(struct store *store, const struct run_row *row, struct fault *fault);
/* Fills a zeroed run. Release it with config_free, whether this succeeds or not. */
MUST_USE bool load_run(struct run *run, struct store *store, const struct run_row *row,
                       struct fault *fault);

#endif
