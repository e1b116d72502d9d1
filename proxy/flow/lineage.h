/* Lineage: the one record of where data has been. It holds what each member of the run carries: its
 * exposure, which the flow rule reads, and its footprint, which swarm analysis reads.
 *
 * Exposure belongs to the team and goes by name, so an agent that leaves and joins again is still
 * exposed. Only an agent with an intent has a footprint, which is stored with its conduct. */
#ifndef CORDON_PROXY_FLOW_LINEAGE_H
#define CORDON_PROXY_FLOW_LINEAGE_H

#include "proxy/flow/origins.h"
#include "proxy/run/run.h"

/* What goes with a delivery. */
struct cargo {
    int64_t exposure;                /* The sender's when it sent, or 0. */
    const struct movement *movement; /* Of a message that an intent has allowed, or NULL. */
    /* A reply's later event is no action, but it can hold what its sender has read since. */
    bool is_reply;
    int64_t now;
};

/* Gives the receiver of the delivery at `seq` what goes with it. Returns whether that exposes it.
 */
bool lineage_hand_on(struct run *run, struct edge edge, const struct cargo *cargo, int64_t seq);

/* A number that tells this exposure from the agent's others, or 0 while it is not exposed. */
int64_t exposure_of(const struct run *run, uint32_t agent);
/* A restart does not clean what its agent said before it. So an attempt counts as exposed if its
 * agent has been at any time since it began. */
int64_t exposure_since(const struct run *run, uint32_t agent, double began);
/* Whether the agent has become exposed since an attempt began, which may not be on disk yet. */
bool exposure_is_newer(const struct run *run, uint32_t agent, double began);
/* Exposes the agent at the entry `seq`, through a tool or whatever else `via` names. Returns false
 * for the principal, and for one that is exposed already. */
bool exposure_begin(struct run *run, uint32_t agent, int64_t seq, const char *via);
/* Ends any exposure at the entry `seq`. Its path is kept for exposure_history.h. */
void exposure_clear(struct run *run, uint32_t agent, int64_t seq);
/* A list of {"agent", "runId", "seq", "via"}: the steps that led to one exposed agent. */
void exposure_emit_path(struct buf *out, const char *key, const struct run *run, uint32_t agent);
/* A list of the last step of each. */
void exposures_emit(struct buf *out, const char *key, const struct run *run);

/* Gives an agent that has none an empty footprint. NULL when memory runs out. */
struct footprint *lineage_add_footprint(struct lineages *lineages, uint32_t agent);
struct marks *lineage_marks(struct lineages *lineages);

#endif
