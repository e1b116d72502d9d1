/* Keeping each agent's standing on disk. */
#ifndef CORDON_PROXY_RUN_STANDING_H
#define CORDON_PROXY_RUN_STANDING_H

#include "proxy/run/run.h"

void standing_save(struct run *run, uint32_t agent);
/* An object_visitor for FACT_STANDING, with the run as its context. */
bool standing_load(void *context, const struct fact_key *key, const cJSON *value);

#endif
