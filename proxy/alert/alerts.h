/* A run's "alerts", as a component. While any alert is pending, the run is marked as one that must
 * be in memory, so that its owner loads it and sends them without waiting for a request. */
#ifndef CORDON_PROXY_ALERT_ALERTS_H
#define CORDON_PROXY_ALERT_ALERTS_H

#include "proxy/alert/alert.h"
#include "proxy/run/run.h"

/* The registry calls these when a run comes into memory, and when it leaves or fails to come. */
void alerts_start(struct run *run);
void alerts_stop(struct run *run);

/* Queues the alert for each endpoint that takes its type. */
void alerts_raise(struct run *run, const struct alert *alert);

/* These accept a run that failed to load. */
bool alerts_exist(const struct run *run);
size_t alerts_pending(const struct run *run);
size_t alerts_failing_endpoints(const struct run *run);

/* How many pending alerts would have no endpoint after a rollover into `next`. */
size_t alerts_lost_by_rollover(const struct run *next, const struct run *old);
/* Whether deleting the stored run would lose alerts. */
MUST_USE bool alerts_wait_in_store(struct store *store, int64_t run_key, bool *waiting,
                                   struct fault *fault);
/* The member "alerts", if the run has any. */
void alerts_emit(struct buf *out, const struct run *run);

#endif
