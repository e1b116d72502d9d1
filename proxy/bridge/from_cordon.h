/* The bridge's one route: Streamable HTTP, at /TOOL. */
#ifndef CORDON_PROXY_BRIDGE_FROM_CORDON_H
#define CORDON_PROXY_BRIDGE_FROM_CORDON_H

#include "proxy/bridge/state.h"

/* Borrows the programs for good. */
void from_cordon_open(const struct program *programs, size_t count);
void from_cordon_admit(struct request *request);

#endif
