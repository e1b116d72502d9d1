/* The inspector and the watchdog, by which the proxy notices an outage of the defence. */
#ifndef CORDON_PROXY_RUN_MONITORS_H
#define CORDON_PROXY_RUN_MONITORS_H

#include "proxy/http/loop.h"
#include "proxy/run/run.h"

enum monitor {
    MONITOR_INSPECTOR,
    MONITOR_WATCHDOG,
    MONITOR_COUNT
};
extern const char *const monitor_names[];

/* The timer of a run's watchdog, which proxy/defence/watchdog.c runs. */
struct watchdog {
    struct run *run;
    int64_t period_ms;
    struct timer timer;
};

/* NULL for a run that has no watchdog, or that failed to load. */
struct watchdog *watchdog_of(const struct run *run);

bool monitor_has_outage(const struct run *run, enum monitor monitor);
/* Whether the monitor has an outage going on, and fails closed. */
bool monitor_blocks_traffic(const struct run *run, enum monitor monitor);
enum posture monitor_posture(const struct run *run, enum monitor monitor);
/* The graph that the monitor's fallback asks for. */
const struct graph *monitor_fallback(const struct run *run, enum monitor monitor);
/* Records that an outage begins or ends, but writes no fallback. Does nothing, and returns false,
 * if that is already so or the run is not open. */
bool monitor_set_outage(struct run *run, enum monitor monitor, bool out);
/* Emits the list of the outages that are going on. */
void outages_emit(struct buf *out, const char *key, const struct run *run);

#endif
