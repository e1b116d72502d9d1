#include "proxy/api/rollover.h"

#include "journal/store/stored.h"
#include "proxy/base/log.h"
#include "proxy/defence/watchdog.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/pools.h"
#include "proxy/run/succession.h"

/* `next` is NULL when the rollover failed, or its successor could not be loaded. */
static void finish(struct rollover *rollover, struct run *next, bool committed)
{
    struct run *old = rollover->successor.old;

    succession_finish(old, next);
    if (next != NULL) {
        registry_hold(next);
        watchdog_inherit(next, old);
    }
    run_wake_all(old);
    rollover->done(rollover, committed);
}

static void loaded(struct run_waiter *waiter, struct run *next, const struct fault *fault)
{
    (void)fault;
    finish(CONTAINER_OF(waiter, struct rollover, load), next, true);
}

static void stored(struct waiter *waiter, bool committed)
{
    struct rollover *rollover = CONTAINER_OF(waiter, struct rollover, waiter);
    const struct run *next = successor_run(&rollover->successor);

    if (committed) {
        log_run(LOG_INFO, run_id(rollover->successor.old), "rolled over into %s", run_id(next));
        rollover->load.done = loaded;
        registry_load(run_row(next), &rollover->load);
    } else {
        (void)!run_is_open(next, rollover->successor.in.problem);
        finish(rollover, NULL, false);
    }
}

static void roll(struct waiter *waiter, bool drained)
{
    struct rollover *rollover = CONTAINER_OF(waiter, struct rollover, waiter);
    struct successor *successor = &rollover->successor;
    enum successor_action action = SUCCESSOR_NONE;

    if (!drained)
        inbox_drain_failed(successor->old, successor->in.problem);
    if (run_is_open(successor->old, successor->in.problem) && input_ok(successor->in) &&
        successor_plan(successor))
        action = rollover->decide(rollover);
    if (!input_ok(successor->in) || rollover->dry_run)
        action = SUCCESSOR_NONE;
    if (action == SUCCESSOR_ROLLOVER) {
        successor_queue(successor);
        rollover->waiter.done = stored;
        queue_sync(run_queue(successor_run(successor)), &rollover->waiter);
        return;
    }
    if (action == SUCCESSOR_UPDATE)
        successor_update_in_place(successor);
    rollover->done(rollover, false);
}

static void await_drain(struct part *part, bool part_is_stored)
{
    struct rollover *rollover = CONTAINER_OF(part, struct rollover, successor.snapshot.part);

    if (!part_is_stored)
        problem_set(rollover->successor.in.problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the snapshot could not be stored, so nothing was changed: try again");
    rollover->waiter.done = roll;
    inbox_await_drain(rollover->successor.old, &rollover->waiter);
}

/* A snapshot that the run has already is not stored again. */
static void store_snapshot(struct job *job)
{
    struct rollover *rollover = CONTAINER_OF(job, struct rollover, job);
    struct new_snapshot *snapshot = &rollover->successor.snapshot;
    struct successor *successor = &rollover->successor;
    const struct header *header = run_header(successor->old);

    if (job->fault.kind != FAULT_NONE && run_is_open(successor->old, successor->in.problem))
        problem_of_fault(successor->in.problem, &job->fault);
    if (!input_ok(successor->in))
        rollover->done(rollover, false);
    else if (rollover->dry_run ||
             (header->has_snapshot_root && digest_equal(&header->snapshot_root, &snapshot->root)))
        await_drain(&snapshot->part, true);
    else
        part_store(&snapshot->part, await_drain);
}

static void read_snapshot(struct job *job, struct store *store)
{
    struct successor *successor = &CONTAINER_OF(job, struct rollover, job)->successor;

    new_snapshot_read(&successor->snapshot, successor->in, input_get(successor->body, "snapshot"),
                      store);
}

static void request_read(struct job *job)
{
    const struct successor *successor = &CONTAINER_OF(job, struct rollover, job)->successor;

    if (job->fault.kind != FAULT_NONE || input_get(successor->body, "snapshot") == NULL) {
        store_snapshot(job);
        return;
    }
    *job = (struct job){.work = read_snapshot, .done = store_snapshot};
    pools_submit(POOL_LOADS, job);
}

static bool copy_settings(void *settings, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return (*(cJSON **)settings = cJSON_Duplicate(value, true)) != NULL;
}

static void read_request(struct job *job, struct store *store)
{
    struct rollover *rollover = CONTAINER_OF(job, struct rollover, job);
    struct successor *successor = &rollover->successor;

    if (rollover->read_body != NULL)
        rollover->read_body(rollover);
    if (stored_objects(store, rollover->run, (struct fact_key){FACT_CONFIG, "", 0}, copy_settings,
                       &successor->stored, &job->fault) &&
        successor->stored == NULL)
        fault_set(&job->fault, FAULT_DAMAGED, "the run's stored settings are missing");
}

void rollover_start(struct rollover *rollover)
{
    rollover->run = run_row(rollover->successor.old)->key;
    rollover->job = (struct job){.work = read_request, .done = request_read};
    pools_submit(rollover->is_large ? POOL_LOADS : POOL_QUICK, &rollover->job);
}
