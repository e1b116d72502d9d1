/* The checks of POST /v1/runs, for settings that are not in a request yet. */
#ifndef CORDON_PROXY_API_CREATE_H
#define CORDON_PROXY_API_CREATE_H

#include "proxy/base/input.h"

/* Builds a run from the settings and drops it, and checks the intents, which are by agent and may
 * be NULL. Returns the list of warnings, which the caller deletes, or NULL with a problem. */
MUST_USE cJSON *create_rehearse(const cJSON *settings, const cJSON *intents,
                                struct problem *problem);

#endif
