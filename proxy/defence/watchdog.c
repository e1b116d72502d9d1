#include "proxy/defence/watchdog.h"

#include "proxy/alert/alerts.h"
#include "proxy/defence/outage.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/lease.h"
#include "proxy/run/monitors.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

enum {
    RETRY_MS = 1000
};

static struct {
    struct job job;
    struct buf rows;
    struct timer timer;
    struct listener nodes;
    bool scanning;
    bool stopped;
} state;

static bool add_row(void *rows, const struct run_row *row, struct fault *fault)
{
    buf_add(rows, row, sizeof *row);
    return !((struct buf *)rows)->failed || FAULT_NO_MEMORY(fault);
}

static void list_runs(struct job *job, struct store *store)
{
    (void)!store_list_watched_runs(store, add_row, &state.rows, &job->fault);
}

static void scan_later(void)
{
    if (!state.stopped && !state.timer.running)
        timer_start(&state.timer, RETRY_MS);
}

static void load_runs(struct job *job)
{
    const struct run_row *rows = (const void *)state.rows.data;

    for (size_t i = 0; !state.stopped && i < state.rows.len / sizeof *rows; i++) {
        if (lease_holds() && !lease_is_foreign(rows[i].owner))
            registry_load(&rows[i], NULL);
    }
    buf_free(&state.rows);
    state.scanning = false;
    if (job->fault.kind != FAULT_NONE)
        scan_later();
}

static void scan(struct timer *timer)
{
    (void)timer;
    if (state.scanning) {
        scan_later();
        return;
    }
    state.scanning = true;
    state.job = (struct job){.work = list_runs, .done = load_runs};
    pools_submit(POOL_QUICK, &state.job);
}

/* A node that has gone may have left runs that no one else would ask for. */
static void nodes_changed(struct listener *listener, const struct change *change)
{
    (void)listener;
    (void)change;
    if (!state.stopped)
        scan(&state.timer);
}

static void expired(struct timer *timer)
{
    if (!state.stopped)
        outage_begin(CONTAINER_OF(timer, struct watchdog, timer)->run, MONITOR_WATCHDOG,
                     "the defence's heartbeat stopped");
}

static void arm(struct run *run)
{
    struct watchdog *watchdog = watchdog_of(run);

    if (watchdog == NULL || run_is_broken(run))
        return;
    watchdog->timer.fire = expired;
    timer_start(&watchdog->timer, watchdog->period_ms);
}

static void dropped(struct run *run, const struct fault *fault)
{
    struct watchdog *watchdog = watchdog_of(run);

    if (watchdog != NULL)
        timer_stop(&watchdog->timer);
    if (fault->kind == FAULT_UNAVAILABLE || fault->kind == FAULT_ELSEWHERE ||
        (run_is_broken(run) && (watchdog != NULL || inbox_was_draining(run) || alerts_exist(run))))
        scan_later();
}

void watchdog_start(void)
{
    static const struct registry_observer observer = {arm, dropped};

    registry_observe(&observer);
    state.timer.fire = scan;
    state.nodes.hear = nodes_changed;
    lease_listen(&state.nodes);
    scan(&state.timer);
}

void watchdog_stop(void)
{
    state.stopped = true;
    timer_stop(&state.timer);
}

void watchdog_beat(struct run *run)
{
    outage_end(run, MONITOR_WATCHDOG);
    arm(run);
}

void watchdog_inherit(struct run *next, const struct run *old)
{
    const struct watchdog *before = watchdog_of(old);
    struct watchdog *after = watchdog_of(next);
    int64_t left;

    if (before == NULL || after == NULL || !after->timer.running)
        return;
    /* A longer period counts from the last heartbeat, and a shorter one from now at the latest. */
    left = before->timer.due - loop_now();
    if (after->period_ms > before->period_ms)
        left += after->period_ms - before->period_ms;
    if (left < after->period_ms)
        timer_start(&after->timer, left > 0 ? left : 0);
}
