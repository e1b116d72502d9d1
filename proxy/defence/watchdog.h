/* The watchdog: an outage begins when a run's heartbeat stops. Such a run is kept in memory, and
 * gets a whole period each time that it is loaded. */
#ifndef CORDON_PROXY_DEFENCE_WATCHDOG_H
#define CORDON_PROXY_DEFENCE_WATCHDOG_H

#include "proxy/run/run.h"

/* Loads each run that has a watchdog. Needs the pools. */
void watchdog_start(void);
/* No outage begins after this: a defence cannot reach a proxy that is stopping. */
void watchdog_stop(void);
void watchdog_beat(struct run *run);
/* A rollover is no heartbeat: the successor gets what was left of the period. */
void watchdog_inherit(struct run *next, const struct run *old);

#endif
