/* The runs in a store, for commands that read it whether or not a server is running. */
#ifndef CORDON_PROXY_CLI_STORED_RUNS_H
#define CORDON_PROXY_CLI_STORED_RUNS_H

#include "journal/store/store.h"

/* Visits every run, oldest first. No transaction is open during a visit, so the visitor may use
 * the store, or wait on a slow reader, without holding back a server's checkpoints. */
MUST_USE bool stored_runs_visit(struct store *store, run_visitor *visit, void *context,
                                struct fault *fault);

#endif
