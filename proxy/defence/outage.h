/* Outages of the defence, as the inspector or the watchdog notices them. */
#ifndef CORDON_PROXY_DEFENCE_OUTAGE_H
#define CORDON_PROXY_DEFENCE_OUTAGE_H

#include "proxy/run/monitors.h"

/* These do nothing if the outage has already begun or ended, or the run is not open. An outage
 * begins with the monitor's fallback. Its end gives no edge back. */
void outage_begin(struct run *run, enum monitor monitor, const char *error);
void outage_end(struct run *run, enum monitor monitor);

#endif
