/* The settings of a run's successor. */
#ifndef CORDON_PROXY_API_SUCCESSOR_SETTINGS_H
#define CORDON_PROXY_API_SUCCESSOR_SETTINGS_H

#include "proxy/run/run.h"

/* Puts what the request changes into the run's stored settings, which then name the next team: its
 * agents, its principal and its tool servers. `body` is NULL for a request that has none. */
void successor_settings_name_team(cJSON *settings, const struct run *old, const cJSON *body,
                                  struct input in);
/* Then brings those settings up to date: each agent gets an object, upstreams, policies and
 * versions are those in force, and nothing names an agent that leaves. */
void successor_settings_update(cJSON *settings, const struct run *old, const struct names *team,
                               struct input in);

#endif
