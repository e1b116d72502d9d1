/* What ties the two runs of a rollover together. */
#ifndef CORDON_PROXY_RUN_SUCCESSION_H
#define CORDON_PROXY_RUN_SUCCESSION_H

#include "proxy/run/run.h"

static inline bool run_is_superseded(const struct run *run)
{
    return run->succession.successor[0] != '\0';
}

/* Has each run name the other. `old` is sealed. */
void succession_link(struct run *old, struct run *next);
MUST_USE bool succession_load(struct run *run, struct store *store, struct fault *fault);
/* The members "predecessor" and "successor". */
void succession_emit(struct buf *out, const struct run *run);

/* For a while after a rollover, an agent may mean an entry of the predecessor by a seq. These say
 * whether it could, and whether that entry was a tool call or a retrieval. */
bool succession_recalls(const struct run *run, int64_t seq);
bool succession_recalls_data(const struct run *run, int64_t seq);

/* The successor, if that is in memory. It is held for as long as this run is. */
struct run *run_successor(const struct run *run);

/* Whether the run is sealed for a successor that is not yet in memory. */
bool run_is_rolling_over(const struct run *run);

/* The index in `next` of an agent of `old`. False for one that leaves. */
static inline bool successor_agent(const struct run *next, const struct run *old, uint32_t agent,
                                   uint32_t *out)
{
    return names_find(run_names(next), run_names(old)->items[agent], out);
}

#endif
