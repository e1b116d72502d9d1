/* Which agents and stores may hold untrusted text, and how it came to them. Exposure belongs to the
 * team and goes by name, so an agent that leaves and joins again is still exposed. */
#ifndef CORDON_PROXY_FLOW_EXPOSURE_H
#define CORDON_PROXY_FLOW_EXPOSURE_H

#include "proxy/run/run.h"

/* A number that tells this exposure from the agent's others, or 0 while it is not exposed. */
int64_t exposure_of(const struct run *run, uint32_t agent);

/* Each of these two does nothing to the principal, or to one that is exposed already. It returns
 * whether it has queued a write. */

/* Exposes the agent at the entry `seq`, through a tool or whatever else `via` names. */
bool exposure_begin(struct run *run, uint32_t agent, int64_t seq, const char *via);
/* Exposes the receiver of a delivery if `carried`, the sender's exposure when it sent, is not 0. */
bool exposure_pass(struct run *run, struct edge edge, int64_t carried, int64_t seq);
void exposure_clear(struct run *run, uint32_t agent);

/* A list of {"agent", "runId", "seq", "via"}: the steps that led to one exposed agent. */
void exposure_emit_path(struct buf *out, const char *key, const struct run *run, uint32_t agent);
/* A list of the last step of each. */
void exposures_emit(struct buf *out, const char *key, const struct run *run);

#endif
