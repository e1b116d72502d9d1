/* Which of the names among a run's agents are no ordinary agents: the principal and the stores. */
#ifndef CORDON_PROXY_RUN_MEMBERS_H
#define CORDON_PROXY_RUN_MEMBERS_H

#include "proxy/run/run.h"

bool member_is_principal(const struct run *run, uint32_t agent);
bool member_is_store(const struct run *run, uint32_t agent);

#endif
