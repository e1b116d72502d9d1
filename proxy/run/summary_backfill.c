#include "proxy/run/summary_backfill.h"

#include "proxy/http/loop.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"
#include "proxy/run/run_summary.h"

enum {
    PAGE_RUNS = 256,
    PAUSE_MS = 2,
    RETRY_MS = 10 * 1000,
};

static struct {
    struct timer timer;
    struct listener nodes;
    struct job job;
    struct run_waiter loading;
    bool passing; /* A pass over the runs is under way. */
    bool again;   /* Another has to follow it. */
    bool stopped;
    struct run_row row; /* The last that the pass has seen. This and the rest are the worker's. */
    bool any, found;
} backfill;

static void go_on(int64_t delay_ms)
{
    if (!backfill.stopped)
        timer_start(&backfill.timer, delay_ms);
}

static void begin_pass(int64_t delay_ms)
{
    backfill.passing = true;
    backfill.again = false;
    backfill.row.key = 0;
    go_on(delay_ms);
}

static bool look_at(void *stored, const struct run_row *row, struct fault *fault)
{
    (void)fault;
    backfill.row = *row;
    backfill.any = true;
    backfill.found = !row->sealed && !run_summary_read(stored, 0).known;
    return !backfill.found;
}

static void find_next(struct job *job, struct store *store)
{
    struct buf stored = {0};

    backfill.any = backfill.found = false;
    (void)!store_list_summaries(store, backfill.row.key, PAGE_RUNS, &stored, look_at, &stored,
                                &job->fault);
    buf_free(&stored);
}

/* The load has queued the summary. */
static void loaded(struct run_waiter *waiter, struct run *run, const struct fault *fault)
{
    (void)waiter;
    if (run != NULL)
        registry_drop_when_unused(run);
    else
        backfill.again |= fault->kind == FAULT_UNAVAILABLE;
    go_on(PAUSE_MS);
}

static void load_found(struct job *job)
{
    if (backfill.stopped)
        return;
    if (backfill.found && lease_holds() && !lease_is_foreign(backfill.row.owner))
        registry_load(&backfill.row, &backfill.loading);
    else if (backfill.any)
        go_on(PAUSE_MS);
    else if (backfill.again || job->fault.kind == FAULT_UNAVAILABLE)
        begin_pass(RETRY_MS);
    else
        backfill.passing = false;
}

static void take_step(struct timer *timer)
{
    (void)timer;
    backfill.job = (struct job){.work = find_next, .done = load_found};
    pools_submit(POOL_LOADS, &backfill.job);
}

/* A node that has gone may have owned such a run. */
static void nodes_changed(struct listener *listener, const struct change *change)
{
    (void)listener;
    (void)change;
    if (backfill.passing)
        backfill.again = true;
    else
        begin_pass(0);
}

void summary_backfill_start(void)
{
    backfill.timer.fire = take_step;
    backfill.loading.done = loaded;
    backfill.nodes.hear = nodes_changed;
    lease_listen(&backfill.nodes);
    begin_pass(0);
}

void summary_backfill_stop(void)
{
    backfill.stopped = true;
    timer_stop(&backfill.timer);
}
