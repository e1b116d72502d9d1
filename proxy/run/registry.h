/* The runs that are in memory. One is loaded on first use, and dropped when it is idle or broken.
 */
#ifndef CORDON_PROXY_RUN_REGISTRY_H
#define CORDON_PROXY_RUN_REGISTRY_H

#include "proxy/run/run.h"

/* Embedded in whatever waits for a run. `run` is NULL when there is a fault. */
struct run_waiter {
    void (*done)(struct run_waiter *waiter, struct run *run, const struct fault *fault);
    STAILQ_ENTRY(run_waiter) link;
};

/* Told of each run that comes into memory, and of each that leaves it or fails to come. */
struct registry_observer {
    void (*loaded)(struct run *run);
    void (*dropped)(struct run *run, const struct fault *fault);
};

void registry_observe(const struct registry_observer *observer);

/* Finds a run in memory by its id or alias, or gives NULL. The run may be a broken one that cannot
 * be dropped yet.
 */
struct run *registry_find(const char *name);
/* Calls the waiter, which may be NULL, with the run: at once if that is in memory. On a shared
 * store this makes the node its owner, or is FAULT_ELSEWHERE. */
void registry_load(const struct run_row *row, struct run_waiter *waiter);

/* Lets the run leave memory without its idle time, unless registry_find is asked for it first. */
void registry_drop_when_unused(struct run *run);

/* The run's alias is no longer its own, and is looked up in the store again. */
void registry_forget_alias(struct run *run);
/* A run that is forgotten is found no more and lets nothing more pass. */
void registry_forget(const char *run_id);
void registry_forget_all(void);

/* A run stays valid past the present turn of the loop only while it is held. */
void registry_hold(struct run *run);
void registry_release(struct run *run);

void registry_each(void (*visit)(const struct run *run, void *context), void *context);
/* Sweeps each run, which queues what it has left unsaved. */
void registry_save(void);
/* How many entries the loads of runs have had to replay. */
uint64_t registry_replayed_entries(void);
/* Ends the work in the background, so that the pools can become idle. */
void registry_begin_stop(void);
/* Call it after that, when no run is held and the pools are idle. */
void registry_close(void);

#endif
