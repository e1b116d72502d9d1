/* POST R/rollover and PUT R/settings. In one turn of the loop the successor is planned from what
 * the run then holds, the run is sealed and the successor is queued, so both are in one commit.
 * Requests that are under way wait until the successor has been loaded, and then follow. */
#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/api/handlers.h"
#include "proxy/api/successor.h"
#include "proxy/base/log.h"
#include "proxy/defence/watchdog.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/members.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"
#include "proxy/run/succession.h"

static const char *const action_names[] = {"none", "update", "rollover"};

struct rollover {
    struct call *call;
    int64_t run;
    bool dry_run;
    struct successor successor;
    struct job job;
    struct waiter waiter;
    struct run_waiter load;
};

/* `next` is NULL when the rollover failed, or its successor could not be loaded. */
static void finish(struct rollover *rollover, struct run *next)
{
    struct call *call = rollover->call;
    struct run *old = call->run;

    succession_finish(old, next);
    if (next != NULL) {
        registry_hold(next);
        watchdog_inherit(next, old);
    }
    run_wake_all(old);
    /* A committed rollover succeeds, even if the old run has since been lost or deleted. */
    if (call->problem.kind == PROBLEM_NONE)
        request_reply(call->request, rollover->successor.whole ? 200 : 201, JSON_MEDIA_TYPE,
                      &call->answer);
    else
        call_fail(call);
}

static void loaded(struct run_waiter *waiter, struct run *next, const struct fault *fault)
{
    (void)fault;
    finish(CONTAINER_OF(waiter, struct rollover, load), next);
}

static void stored(struct waiter *waiter, bool committed)
{
    struct rollover *rollover = CONTAINER_OF(waiter, struct rollover, waiter);
    const struct run *next = successor_run(&rollover->successor);

    if (committed) {
        log_run(LOG_INFO, run_id(rollover->call->run), "rolled over into %s", run_id(next));
        rollover->load.done = loaded;
        registry_load(run_row(next), &rollover->load);
    } else {
        (void)!run_is_open(next, &rollover->call->problem);
        finish(rollover, NULL);
    }
}

/* Returns what the request needs done. */
static enum successor_action write_answer(struct rollover *rollover, struct buf *out)
{
    struct successor *successor = &rollover->successor;
    enum successor_action action = SUCCESSOR_ROLLOVER;
    const struct run *next = successor_run(successor);

    emit_open(out, NULL, '{');
    if (successor->whole) {
        action = successor_emit_changes(successor, out);
        emit_string(out, "action", action_names[action]);
        emit_canonical(out, "kept", successor->kept);
    } else if (rollover->dry_run) {
        successor_emit_changes(successor, out);
    }
    emit_string(out, "runId",
                run_id(action == SUCCESSOR_ROLLOVER && !rollover->dry_run ? next : successor->old));
    members_emit(out, next);
    if (rollover->dry_run) {
        emit_bool(out, "dryRun", true);
    } else {
        emit_open(out, "tokens", '{');
        emit_raw(out, "agents", successor->tokens.data, successor->tokens.len);
        emit_close(out, '}');
    }
    new_run_emit_warnings(&successor->new_run, out);
    emit_close(out, '}');
    if (out->failed)
        problem_no_memory(successor->in.problem);
    return action;
}

static void roll(struct waiter *waiter, bool drained)
{
    struct rollover *rollover = CONTAINER_OF(waiter, struct rollover, waiter);
    struct successor *successor = &rollover->successor;
    enum successor_action action = SUCCESSOR_NONE;
    struct call *call = rollover->call;

    if (!drained)
        inbox_drain_failed(call->run, &call->problem);
    if (run_is_open(call->run, &call->problem) && input_ok(successor->in) &&
        successor_plan(successor))
        action = write_answer(rollover, &call->answer);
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
    call_reply(call, 200);
}

static void await_drain(struct part *part, bool part_is_stored)
{
    struct rollover *rollover = CONTAINER_OF(part, struct rollover, successor.snapshot.part);

    if (!part_is_stored)
        problem_set(&rollover->call->problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the snapshot could not be stored, so nothing was changed: try again");
    rollover->waiter.done = roll;
    inbox_await_drain(rollover->call->run, &rollover->waiter);
}

/* A snapshot that the run has already is not stored again. */
static void store_snapshot(struct job *job)
{
    struct rollover *rollover = CONTAINER_OF(job, struct rollover, job);
    struct new_snapshot *snapshot = &rollover->successor.snapshot;
    struct call *call = rollover->call;
    const struct header *header = run_header(call->run);

    if (job->fault.kind != FAULT_NONE && run_is_open(call->run, &call->problem))
        problem_of_fault(&call->problem, &job->fault);
    if (call->problem.kind != PROBLEM_NONE)
        call_fail(call);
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

    if (successor->whole)
        successor->body = call_input(rollover->call, WORDS("runId", RUN_SETTINGS));
    else if (rollover->call->request->body.len > 0)
        successor->body = call_input(rollover->call, WORDS(RUN_SETTINGS, "remove"));
    if (stored_objects(store, rollover->run, (struct fact_key){FACT_CONFIG, "", 0}, copy_settings,
                       &successor->stored, &job->fault) &&
        successor->stored == NULL)
        fault_set(&job->fault, FAULT_DAMAGED, "the run's stored settings are missing");
}

static void clean_up(struct call *call)
{
    successor_free(&((struct rollover *)call->state)->successor);
}

static void start(struct call *call, bool whole)
{
    struct rollover *rollover = call_keep(call, sizeof *rollover, clean_up);

    if (rollover == NULL)
        return;
    rollover->call = call;
    rollover->run = run_row(call->run)->key;
    rollover->dry_run = request_flag(call->request, "dryRun", &call->problem);
    rollover->successor.in = (struct input){&call->problem, PROBLEM_INVALID_REQUEST};
    rollover->successor.old = call->run;
    rollover->successor.whole = whole;
    rollover->job = (struct job){.work = read_request, .done = request_read};
    pools_submit(call->request->body.len > QUICK_BODY_BYTES ? POOL_LOADS : POOL_QUICK,
                 &rollover->job);
}

void roll_over(struct call *call)
{
    start(call, false);
}

void put_settings(struct call *call)
{
    start(call, true);
}
