/* Runs take turns, a slice at a time, on one thread of the pool that yields to messages. */
#include "proxy/run/recheck.h"

#include "journal/replay.h"
#include "proxy/base/log.h"
#include "proxy/http/loop.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

#include <stdlib.h>

enum {
    RETRY_MS = 1000
};

struct recheck {
    struct run *run;
    struct job job;
    struct run_row row;
    struct journal journal; /* The worker's, while the job runs. */
    struct waiter erased;
    STAILQ_ENTRY(recheck) link;
};

static void take_turn(struct timer *timer);

static struct {
    STAILQ_HEAD(, recheck) waiting;
    struct timer timer;
    size_t count;
    bool working, stopped;
} checks = {STAILQ_HEAD_INITIALIZER(checks.waiting), .timer.fire = take_turn};

static void end(struct recheck *check)
{
    checks.count--;
    journal_free(&check->journal);
    registry_release(check->run);
    free(check);
}

static bool skip_entry(void *context, const struct shaped_entry *shaped, struct fault *fault)
{
    (void)context;
    (void)shaped;
    (void)fault;
    return true;
}

static void replay(struct job *job, struct store *store)
{
    struct recheck *check = CONTAINER_OF(job, struct recheck, job);
    struct journal *journal = &check->journal;

    if ((journal->walk != NULL ||
         replay_begin(journal, store, &check->row, check->row.entries, &job->fault)) &&
        replay_slice(journal, store, check->row.entries, skip_entry, NULL, &job->fault))
        return;
    journal_free(journal);
    *journal = (struct journal){0};
}

static void break_run(struct waiter *waiter, bool committed)
{
    struct recheck *check = CONTAINER_OF(waiter, struct recheck, erased);

    (void)committed;
    queue_break(run_queue(check->run));
    run_wake_all(check->run);
    end(check);
}

static void condemn(struct recheck *check)
{
    struct run *run = check->run;

    log_run(LOG_ERROR, run_id(run), "%s", check->job.fault.detail);
    run->damaged = true;
    queue_erase(run_queue(run), (struct fact_key){.kind = FACT_SAVED_STATE});
    check->erased.done = break_run;
    queue_sync(run_queue(run), &check->erased);
}

static bool is_wanted(const struct recheck *check)
{
    return !checks.stopped && !run_is_broken(check->run);
}

static void replayed(struct job *job)
{
    struct recheck *check = CONTAINER_OF(job, struct recheck, job);
    const bool failed = job->fault.kind != FAULT_NONE;

    checks.working = false;
    if (!checks.stopped)
        timer_start(&checks.timer, failed ? RETRY_MS : 0);
    if (!is_wanted(check))
        end(check);
    else if (job->fault.kind == FAULT_DAMAGED)
        condemn(check);
    else if (failed || walk_count(check->journal.walk) < check->row.entries)
        STAILQ_INSERT_TAIL(&checks.waiting, check, link);
    else {
        if (!walk_complete(check->run->journal.walk, check->journal.walk))
            queue_break(run_queue(check->run));
        end(check);
    }
}

static void take_turn(struct timer *timer)
{
    struct recheck *check;

    (void)timer;
    while ((!checks.working || checks.stopped) && (check = STAILQ_FIRST(&checks.waiting)) != NULL) {
        STAILQ_REMOVE_HEAD(&checks.waiting, link);
        if (is_wanted(check)) {
            checks.working = true;
            pools_submit(POOL_EXPORTS, &check->job);
        } else {
            end(check);
        }
    }
}

void recheck_start(struct run *run)
{
    struct recheck *check = calloc(1, sizeof *check);

    if (check == NULL) {
        queue_break(run_queue(run));
        return;
    }
    *check = (struct recheck){run, {.work = replay, .done = replayed}, .row = *run_row(run)};
    registry_hold(run);
    checks.count++;
    STAILQ_INSERT_TAIL(&checks.waiting, check, link);
    take_turn(&checks.timer);
}

size_t recheck_count(void)
{
    return checks.count;
}

void recheck_stop(void)
{
    checks.stopped = true;
    timer_stop(&checks.timer);
    take_turn(&checks.timer);
}
