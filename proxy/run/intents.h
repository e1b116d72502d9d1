/* A run's intents, which proxy/intent works on. */
#ifndef CORDON_PROXY_RUN_INTENTS_H
#define CORDON_PROXY_RUN_INTENTS_H

#include "proxy/intent/state.h"
#include "proxy/run/run.h"

struct intents *intents_of(const struct run *run);

#endif
