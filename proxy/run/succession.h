/* What ties the two runs of a rollover together. */
#ifndef CORDON_PROXY_RUN_SUCCESSION_H
#define CORDON_PROXY_RUN_SUCCESSION_H

#include "proxy/run/component.h"

enum {
    MOST_PREDECESSORS = 8
};

/* The id of the run that this one was rolled over into, or NULL. */
const char *run_successor_id(const struct run *run);

static inline bool run_is_superseded(const struct run *run)
{
    return run_successor_id(run) != NULL;
}

bool run_has_predecessor(const struct run *run);
/* The keys of the MOST_PREDECESSORS earlier runs whose idempotent answers this run still gives,
 * latest first. A key of 0 ends the list early. */
const int64_t *run_predecessors(const struct run *run);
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

/* The run that is rolling over into this one, if its memory is still good. Only the first to ask
 * gets it, since only the first load finds the store as that run left it. */
struct run *succession_take_giver(const char *successor_id);

/* Ends the wait that run_is_rolling_over reports. `next` is the successor, which the caller holds
 * on behalf of `old`, or NULL if the rollover failed or the successor could not be loaded. */
void succession_finish(struct run *old, struct run *next);
/* Forgets the successor in memory, and returns it for the caller to release. NULL for none. */
struct run *succession_detach(struct run *run);

/* Whether a stored run has been rolled over, even if its successor has since been deleted. */
MUST_USE bool succession_is_stored(struct store *store, const struct run_row *row, bool *superseded,
                                   struct fault *fault);

#endif
