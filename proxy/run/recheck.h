/* The replay, in the background, of the entries that a run's load took from its saved state. */
#ifndef CORDON_PROXY_RUN_RECHECK_H
#define CORDON_PROXY_RUN_RECHECK_H

#include "proxy/run/run.h"

/* Holds a run that has just been resumed until its stored journal has been replayed whole. If that
 * is damaged, the saved state is erased and the run is broken, so that each later load says so. */
void recheck_start(struct run *run);
/* How many runs have yet to be replayed whole. */
size_t recheck_count(void);
/* Gives up each check, and takes no more. */
void recheck_stop(void);

#endif
