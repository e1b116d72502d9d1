/* Each agent's version, which an assurance decision is about. */
#ifndef CORDON_PROXY_RUN_VERSIONS_H
#define CORDON_PROXY_RUN_VERSIONS_H

#include "proxy/run/run.h"

/* The agent's "version" setting, or after a remediated restart the digest of its new
 * configuration. NULL when it has neither. */
const char *version_of(const struct run *run, uint32_t agent);

#endif
