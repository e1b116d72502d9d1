/* An agent's conditions: all that restricts it now, each with what it means and the way back. */
#ifndef CORDON_PROXY_CONSOLE_CONDITIONS_H
#define CORDON_PROXY_CONSOLE_CONDITIONS_H

#include "proxy/run/run.h"

/* Bits, by what ends a condition. */
enum remedy {
    REMEDY_NONE = 0,
    REMEDY_EDGES = 1 << 0,
    REMEDY_ADMISSION = 1 << 1,
    REMEDY_CONTRACT = 1 << 2,
    REMEDY_TOKEN = 1 << 3,
    REMEDY_RESET = 1 << 4,
};

/* Emits the members "conditions" and "canIsolate" of GET R/conditions/{agent}. */
void conditions_emit(struct buf *out, const struct run *run, uint32_t agent);
/* Adds a warning to a preview's lines for each condition that would still stop the agent after
 * these remedies. Returns how many there are. */
size_t conditions_warn(struct buf *lines, const struct run *run, uint32_t agent, unsigned remedies);

#endif
