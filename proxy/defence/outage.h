/* Outages of the defence, as the inspector or the watchdog notices them. */
#ifndef CORDON_PROXY_DEFENCE_OUTAGE_H
#define CORDON_PROXY_DEFENCE_OUTAGE_H

#include "proxy/run/monitors.h"

/* Each does nothing if that is already so, or the run is not open. An outage begins with the
 * sentry's fallback. Its end gives no edge back. */
void outage_begin(struct run *run, enum monitor name, const char *error);
void outage_end(struct run *run, enum monitor name);
/* Has the outages of a run go on in its successor, whose graph has had their fallbacks. */
void outages_inherit(struct run *next, const struct run *old);
/* The list of those that are going on. */
void outages_emit(struct buf *out, const char *key, const struct run *run);

#endif
