/* The inspector and the watchdog, by which the proxy notices an outage of the defence. */
#ifndef CORDON_PROXY_RUN_MONITORS_H
#define CORDON_PROXY_RUN_MONITORS_H

#include "proxy/run/run.h"

/* Whether the monitor has an outage going on, and fails closed. */
bool monitor_blocks_traffic(const struct run *run, enum monitor monitor);

#endif
