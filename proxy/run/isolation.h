/* How each agent came to be isolated, and what a restore gives back to it. */
#ifndef CORDON_PROXY_RUN_ISOLATION_H
#define CORDON_PROXY_RUN_ISOLATION_H

#include "proxy/run/run.h"

/* All zeros while the agent is not isolated. */
struct isolation {
    bool collateral; /* It only lost its last edge when another agent was isolated. */
    /* A rollover found it isolated on purpose, so new edges to it wait too. That leaves out one
     * that never had an outgoing edge, and one that lost its last to another's isolation. */
    bool cut_off;
    bool pinned;
    bool pinned_inbound;
    struct graph lost; /* What a restore gives back. */
};

/* A caller that changes the result must call isolation_save. */
struct isolation *isolation_of(const struct run *run, uint32_t agent);
void isolation_save(struct run *run, uint32_t agent);

#endif
