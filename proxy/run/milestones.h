/* Storing a run's milestones (journal/milestone.h) in the background. */
#ifndef CORDON_PROXY_RUN_MILESTONES_H
#define CORDON_PROXY_RUN_MILESTONES_H

#include "proxy/run/run.h"

/* Stores those that are due, up to the last committed entry, and holds the run meanwhile. After any
 * failure it gives up, and the next call goes on from the last one that was stored. */
void milestones_catch_up(struct run *run);
/* Lets go of the runs that wait, and takes no more. */
void milestones_stop(void);

#endif
