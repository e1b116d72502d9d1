/* A run's settings: the part of the request that made it which is not in the record's header. The
 * same reader takes them from that request and, later, from the store. */
#ifndef CORDON_PROXY_RUN_CONFIG_H
#define CORDON_PROXY_RUN_CONFIG_H

#include "proxy/run/run.h"

#define AGENT_MEMBERS WORDS(UPSTREAM_MEMBERS, "cardUrl", "token", "policy", "version")

/* Gives its agents and settings to a run whose journal has its header. */
MUST_USE bool config_apply(struct run *run, const cJSON *config, struct problem *problem);
/* Frees all that a run holds, however little of it was built, but not the struct. */
/* An object_visitor for FACT_UPSTREAM, with the run as its context. */
bool config_load_upstream(void *context, const struct fact_key *key, const cJSON *value);
void config_free(struct run *run);

#endif
