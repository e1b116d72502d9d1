#include "proxy/run/registry.h"
#include "proxy/intent/holds.h"
#include "proxy/run/intents.h"

#include "proxy/alert/alerts.h"
#include "proxy/alert/events.h"
#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"
#include "proxy/run/lease.h"
#include "proxy/run/milestones.h"
#include "proxy/run/monitors.h"
#include "proxy/run/pools.h"
#include "proxy/run/recheck.h"
#include "proxy/run/retention.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/succession.h"
#include "proxy/run/summarising.h"

#include <stdlib.h>
#include <string.h>

enum {
    SWEEP_MS = 1000,
    SWEPT_A_TURN = 128,
    SEALED_IDLE_MS = 5000,
    LIGHT_ITEMS = 10000,
};

struct slot_name {
    const char *text; /* First, for text_compare. */
    struct slot *slot;
};

struct slot {
    struct run run; /* This and `stored` are the worker's, while it loads. */
    struct run_row stored;
    int64_t node;       /* Under whose lease it is loaded. */
    struct run_row row; /* Holds the names. The alias is not known for sure until it is loaded. */
    struct slot_name id, alias;
    bool forgotten;
    bool unused; /* It was loaded for a moment, and no one has asked for it since. */
    enum {
        SLOT_SIZING,  /* In the quick pool, which loads it unless it is heavy. */
        SLOT_LOADING, /* In the pool of loads, where it takes turns with others, by slices. */
        SLOT_READY,
        SLOT_DROPPED, /* Found no more, and freed when the last holder lets go. */
    } state;
    size_t holders;
    int64_t idle_since;
    struct job job;
    STAILQ_HEAD(, run_waiter) waiters;
    LIST_ENTRY(slot) link;
};

static void sweep(struct timer *timer);

static struct {
    void *names;
    LIST_HEAD(, slot) slots;
    struct timer timer;
    struct slot *unswept; /* Where the sweep goes on in the next turn, or NULL. */
    bool stopping;
    uint64_t replayed;
    const struct registry_observer *observer;
} registry = {.timer.fire = sweep};

void registry_observe(const struct registry_observer *observer)
{
    registry.observer = observer;
}

static struct slot *slot_named(const char *name)
{
    const struct slot_name *found = tree_find(&registry.names, &name, text_compare);

    return found != NULL ? found->slot : NULL;
}

void registry_hold(struct run *run)
{
    CONTAINER_OF(run, struct slot, run)->holders++;
}

static void free_run(struct job *job, struct store *store)
{
    (void)store;
    run_free(&CONTAINER_OF(job, struct slot, job)->run);
}

static void free_slot(struct job *job)
{
    free(CONTAINER_OF(job, struct slot, job));
}

/* A run may hold millions of allocations, so a worker frees it, unless the pools may be closing. */
static void dispose(struct slot *slot)
{
    if (intents_of(&slot->run) != NULL)
        holds_drop_words(intents_of(&slot->run), INT64_MAX);
    slot->job = (struct job){.work = free_run, .done = free_slot};
    if (!registry.stopping) {
        pools_submit(POOL_LOADS, &slot->job);
        return;
    }
    free_run(&slot->job, NULL);
    free_slot(&slot->job);
}

void registry_release(struct run *run)
{
    /* Once no one holds a run, no request can follow it, so it lets go of its successor. */
    for (struct run *next; run != NULL; run = next) {
        struct slot *slot = CONTAINER_OF(run, struct slot, run);

        slot->idle_since = loop_now();
        if (--slot->holders > 0)
            return;
        next = succession_detach(run);
        if (slot->state == SLOT_DROPPED)
            dispose(slot);
    }
}

static void unname(struct slot_name *name)
{
    if (slot_named(name->text) == name->slot)
        tree_remove(&registry.names, name, text_compare);
}

/* Nothing of the run may be on its way to the disk, or the next load would miss that. */
static void drop(struct slot *slot)
{
    bool was_ready = slot->state == SLOT_READY;

    unname(&slot->id);
    unname(&slot->alias);
    if (registry.unswept == slot)
        registry.unswept = LIST_NEXT(slot, link);
    LIST_REMOVE(slot, link);
    slot->state = SLOT_DROPPED;
    registry_hold(&slot->run);
    alerts_stop(&slot->run);
    if (registry.observer != NULL)
        registry.observer->dropped(&slot->run, &slot->job.fault);
    if (was_ready)
        run_wake_all(&slot->run);
    registry_release(&slot->run);
}

void registry_forget_alias(struct run *run)
{
    unname(&CONTAINER_OF(run, struct slot, run)->alias);
    run_queue(run)->row.alias[0] = '\0';
}

/* The run's names are freed even while it commits, since the store refuses what comes too late. */
static void forget(struct slot *slot)
{
    unname(&slot->id);
    unname(&slot->alias);
    slot->forgotten = true;
    if (slot->state != SLOT_READY)
        return;
    queue_abandon(&slot->run.journal.queue);
    if (queue_busy(&slot->run.journal.queue))
        run_wake_all(&slot->run);
    else
        drop(slot);
}

void registry_forget(const char *run_id)
{
    struct slot *slot = slot_named(run_id);

    if (slot != NULL)
        forget(slot);
}

void registry_forget_all(void)
{
    for (struct slot *slot = LIST_FIRST(&registry.slots), *next; slot != NULL; slot = next) {
        next = LIST_NEXT(slot, link);
        forget(slot);
    }
}

static struct slot *usable_slot(const char *name)
{
    struct slot *slot = slot_named(name);

    if (slot == NULL || slot->state != SLOT_READY || !slot->run.journal.queue.broken ||
        queue_busy(&slot->run.journal.queue))
        return slot;
    drop(slot);
    return NULL;
}

struct run *registry_find(const char *name)
{
    struct slot *slot = usable_slot(name);

    if (slot == NULL || slot->state != SLOT_READY)
        return NULL;
    slot->unused = false;
    return &slot->run;
}

void registry_drop_when_unused(struct run *run)
{
    CONTAINER_OF(run, struct slot, run)->unused = true;
}

static bool is_spent(const struct slot *slot)
{
    const struct write_queue *queue = &slot->run.journal.queue;
    int64_t idle_ms = slot->unused ? 0 : (int64_t)limits.idle_run_seconds * 1000;

    if (watchdog_of(&slot->run) != NULL && !queue->row.sealed)
        idle_ms = INT64_MAX;
    if (queue->row.sealed && idle_ms > SEALED_IDLE_MS)
        idle_ms = SEALED_IDLE_MS;
    if (alerts_pending(&slot->run) > 0)
        idle_ms = INT64_MAX;
    /* A person may take minutes to look at a hold, and its words are in memory only. */
    return !queue_busy(queue) &&
           (queue->broken || (slot->holders == 0 && loop_now() - slot->idle_since >= idle_ms &&
                              (queue->row.sealed || !holds_have_words(intents_of(&slot->run)))));
}

void registry_each(void (*visit)(const struct run *run, void *context), void *context)
{
    const struct slot *slot;

    LIST_FOREACH (slot, &registry.slots, link) {
        if (slot->state == SLOT_READY)
            visit(&slot->run, context);
    }
}

void registry_save(void)
{
    struct slot *slot;

    LIST_FOREACH (slot, &registry.slots, link) {
        if (slot->state == SLOT_READY)
            run_sweep(&slot->run);
    }
}

static void sweep(struct timer *timer)
{
    struct slot *slot;

    if (registry.unswept == NULL)
        registry.unswept = LIST_FIRST(&registry.slots);
    for (int swept = 0; swept < SWEPT_A_TURN && (slot = registry.unswept) != NULL; swept++) {
        registry.unswept = LIST_NEXT(slot, link);
        if (slot->state != SLOT_READY)
            continue;
        run_sweep(&slot->run);
        if (slot->state == SLOT_READY && !registry.stopping && is_spent(slot))
            drop(slot);
    }
    if (!LIST_EMPTY(&registry.slots))
        timer_start(timer, registry.unswept != NULL ? 1 : SWEEP_MS);
}

/* A run that has grown enough for a saved state may be due a milestone too. */
static void save_state(struct run *run)
{
    const size_t unsaved = run->unsaved_bytes;

    run_save_state(run);
    if (run->unsaved_bytes < unsaved)
        milestones_catch_up(run);
}

static void on_commit(struct write_queue *queue, const struct change *change, const char *why_lost)
{
    struct run *run = CONTAINER_OF(queue, struct run, journal.queue);

    if (change != NULL) {
        listeners_tell(&run->followers, change);
        save_state(run);
        retention_note_run(run);
        return;
    }
    log_run(LOG_ERROR, run_id(run), "a commit failed, and nothing in it passed: %s", why_lost);
    run_wake_all(run);
}

/* Whether loading the run would keep a worker for long. */
static bool load_is_heavy(struct store *store, const struct run_row *row, struct fault *fault)
{
    int64_t items = row->entries;

    return snapshot_count_stored(store, row->key, &items, fault) && items > LIGHT_ITEMS;
}

static void load(struct job *job, struct store *store)
{
    struct slot *slot = CONTAINER_OF(job, struct slot, job);

    if (slot->state == SLOT_SIZING &&
        !(lease_is_needed() ? store_claim(store, &slot->stored, slot->node, &job->fault)
                            : store_find_run(store, slot->row.run_id, &slot->stored, &job->fault)))
        return;
    if (slot->state == SLOT_SIZING && !run_takes_over(&slot->run) &&
        load_is_heavy(store, &slot->stored, &job->fault))
        return;
    if (!run_load(&slot->run, store, &slot->stored, &job->fault))
        fault_set(&job->fault, FAULT_UNAVAILABLE, "the run could not be loaded");
}

static void loaded(struct job *job)
{
    struct slot *slot = CONTAINER_OF(job, struct slot, job);
    struct run *run = &slot->run;
    struct run_waiter *waiter;

    if (slot->forgotten) {
        job->fault = (struct fault){FAULT_ELSEWHERE, "the run is changing hands: try again"};
    } else if (job->fault.kind == FAULT_NONE && !run_is_loaded(run)) {
        slot->state = SLOT_LOADING;
        pools_submit(POOL_LOADS, job);
        return;
    }
    registry_hold(run);
    if (run_takes_over(run)) {
        if (job->fault.kind == FAULT_NONE)
            run_take_over(run);
        registry_release(run->giver);
        run->giver = NULL;
    }
    if (job->fault.kind == FAULT_NONE) {
        run->journal.queue.writer = pools_writer();
        run->journal.queue.on_commit = on_commit;
        run->journal.queue.before_commit = summarising_complete;
        slot->state = SLOT_READY;
        memcpy(slot->row.alias, slot->stored.alias, sizeof slot->row.alias);
        /* If memory fails here, the alias is merely looked up in the store each time. */
        if (slot->row.alias[0] != '\0')
            tree_add(&registry.names, &slot->alias, text_compare);
        events_follow(run);
        alerts_start(run);
        if (registry.observer != NULL)
            registry.observer->loaded(run);
        registry.replayed += (uint64_t)(run_entry_count(run) - run->resumed_at);
        save_state(run);
        summarising_save(run);
        retention_note_run(run);
        if (run->resumed_at > 0)
            recheck_start(run);
    } else {
        if (job->fault.kind != FAULT_ELSEWHERE && job->fault.kind != FAULT_NOT_FOUND)
            log_run(LOG_ERROR, slot->row.run_id, "%s", job->fault.detail);
        drop(slot);
    }
    while ((waiter = STAILQ_FIRST(&slot->waiters)) != NULL) {
        STAILQ_REMOVE_HEAD(&slot->waiters, link);
        waiter->done(waiter, job->fault.kind == FAULT_NONE ? run : NULL, &job->fault);
    }
    registry_release(run);
}

static struct slot *start_loading(const struct run_row *row)
{
    struct slot *slot = calloc(1, sizeof *slot);

    if (slot == NULL)
        return NULL;
    slot->row = slot->stored = *row;
    slot->node = lease_node();
    slot->id = (struct slot_name){slot->row.run_id, slot};
    slot->alias = (struct slot_name){slot->row.alias, slot};
    slot->job = (struct job){.work = load, .done = loaded};
    STAILQ_INIT(&slot->waiters);
    if (tree_add(&registry.names, &slot->id, text_compare) == NULL) {
        free(slot);
        return NULL;
    }
    LIST_INSERT_HEAD(&registry.slots, slot, link);
    if ((slot->run.giver = succession_take_giver(row->run_id)) != NULL)
        registry_hold(slot->run.giver);
    if (!registry.timer.running)
        timer_start(&registry.timer, SWEEP_MS);
    pools_submit(POOL_QUICK, &slot->job);
    return slot;
}

void registry_load(const struct run_row *row, struct run_waiter *waiter)
{
    struct slot *slot = usable_slot(row->run_id);

    if (slot == NULL)
        slot = start_loading(row);
    if (waiter == NULL)
        return;
    if (slot == NULL)
        waiter->done(waiter, NULL, &(struct fault){FAULT_UNAVAILABLE, "out of memory"});
    else if (slot->state == SLOT_READY)
        waiter->done(waiter, &slot->run, &slot->job.fault);
    else
        STAILQ_INSERT_TAIL(&slot->waiters, waiter, link);
}

uint64_t registry_replayed_entries(void)
{
    return registry.replayed;
}

void registry_begin_stop(void)
{
    registry.stopping = true;
    recheck_stop();
    milestones_stop();
}

void registry_close(void)
{
    timer_stop(&registry.timer);
    for (struct slot *slot = LIST_FIRST(&registry.slots), *next; slot != NULL; slot = next) {
        next = LIST_NEXT(slot, link);
        drop(slot);
    }
}
