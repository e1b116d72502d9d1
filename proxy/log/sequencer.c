/* One step is under way at a time. A reader draws it up, so that the writer's thread only has to
 * make a small commit. */
#include "proxy/log/sequencer.h"

#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/http/loop.h"
#include "proxy/run/pools.h"

enum {
    POLL_MS = 1000,   /* For what other nodes have left, and after a failure. */
    GATHER_MS = 5,    /* Acts that come close together share a commit. */
    CONFLICT_MS = 20, /* While another node or a move has the log. */
    LOCKED_MS = 2000, /* Conflicts for this long with no change to the log are a failure. */
};

STAILQ_HEAD(sequencer_waiters, sequencer_waiter);

static struct {
    struct timer timer, pass_timer;
    struct job job;
    struct log_step step;
    struct log_pass pass;
    struct tree_head head;
    struct listeners listeners;
    struct sequencer_waiters served;  /* By the step under way. */
    struct sequencer_waiters waiting; /* These came after it began. */
    int64_t locked_at; /* The first try to commit at `locked_size`, or 0 once a step stands. */
    int64_t locked_size;
    bool running;
    bool woken;    /* Since the step began. */
    bool pass_due; /* Another pass begins once none is under way. */
    bool failing;
    bool stopped;
} sequencer = {.served = STAILQ_HEAD_INITIALIZER(sequencer.served),
               .waiting = STAILQ_HEAD_INITIALIZER(sequencer.waiting)};

static void take_step(struct timer *timer);

static void answer(struct sequencer_waiters *list, const struct fault *fault)
{
    struct sequencer_waiter *waiter;

    while ((waiter = STAILQ_FIRST(list)) != NULL) {
        STAILQ_REMOVE_HEAD(list, link);
        waiter->done(waiter, fault);
    }
}

static void note_head(const struct tree_head *head)
{
    const bool changed = strcmp(head->origin, sequencer.head.origin) != 0 ||
                         !digest_equal(&head->root, &sequencer.head.root);

    sequencer.head = *head;
    if (changed)
        listeners_tell(&sequencer.listeners, NULL);
}

static void end_step(struct job *job)
{
    const struct log_step *step = &sequencer.step;
    const bool failed = job->fault.kind != FAULT_NONE;
    const bool stands = !failed && !step->batch.change.conflict;
    const bool finished = stands && step->caught_up;

    if (failed && !sequencer.failing)
        log_line(LOG_WARNING, "cannot add to the store's log yet: %s", job->fault.detail);
    sequencer.failing = failed;
    if (stands) {
        sequencer.locked_at = 0;
        sequencer.pass = step->pass;
        note_head(&step->batch.head);
    }
    log_batch_free(&sequencer.step.batch);
    if (failed || finished)
        answer(&sequencer.served, &job->fault);
    sequencer.running = false;
    if (!failed && !stands && !sequencer.stopped)
        timer_start(&sequencer.timer, CONFLICT_MS);
    else if (!STAILQ_EMPTY(&sequencer.waiting) ||
             (!failed && (!finished || sequencer.pass.under_way || sequencer.pass_due)))
        take_step(&sequencer.timer);
    else if (!sequencer.stopped)
        timer_start(&sequencer.timer, sequencer.woken && !failed ? GATHER_MS : POLL_MS);
}

static void commit(struct job *job, struct store *store)
{
    (void)!log_batch_commit(&sequencer.step.batch, store, &job->fault);
}

static void committed(struct job *job)
{
    const struct log_batch *batch = &sequencer.step.batch;

    if (sequencer.locked_at == 0 || sequencer.locked_size != batch->base.size) {
        sequencer.locked_at = loop_now();
        sequencer.locked_size = batch->base.size;
    } else if (batch->change.conflict && loop_now() - sequencer.locked_at >= LOCKED_MS) {
        fault_set(&job->fault, FAULT_UNAVAILABLE,
                  "the store's log is locked, as it is during a move: try again");
    }
    end_step(job);
}

static void draw_up(struct job *job, struct store *store)
{
    (void)!sequence_step(&sequencer.step, store, &job->fault);
}

static void drawn_up(struct job *job)
{
    /* A dump that is being restored has empty tables at first, and must not get a second log. */
    if (sequencer.step.batch.base.origin[0] == '\0' && sequencer.head.origin[0] != '\0')
        fault_set(&job->fault, FAULT_UNAVAILABLE,
                  "the store's log has gone: unless a restore is under way, restart the server");
    if (job->fault.kind != FAULT_NONE || log_batch_is_empty(&sequencer.step.batch)) {
        end_step(job);
        return;
    }
    *job = (struct job){.work = commit, .done = committed};
    pools_submit(POOL_WRITER, job);
}

static void take_step(struct timer *timer)
{
    struct log_step *step = &sequencer.step;
    struct sequencer_waiter *waiter;

    timer_stop(timer);
    if (sequencer.running)
        return;
    if (sequencer.pass_due && !sequencer.pass.under_way) {
        sequencer.pass_due = false;
        sequencer.pass = (struct log_pass){.under_way = true};
    }
    *step = (struct log_step){.pass = sequencer.pass};
    /* Those that the last step could not serve go first. */
    STAILQ_CONCAT(&sequencer.served, &sequencer.waiting);
    STAILQ_CONCAT(&sequencer.waiting, &sequencer.served);
    while (step->wanted_count < STEP_MOST_WANTED &&
           (waiter = STAILQ_FIRST(&sequencer.waiting)) != NULL) {
        STAILQ_REMOVE_HEAD(&sequencer.waiting, link);
        STAILQ_INSERT_TAIL(&sequencer.served, waiter, link);
        if (waiter->wanted.run_id[0] != '\0')
            step->wanted[step->wanted_count++] = waiter->wanted;
    }
    sequencer.running = true;
    sequencer.woken = false;
    sequencer.job = (struct job){.work = draw_up, .done = drawn_up};
    pools_submit(POOL_LOADS, &sequencer.job);
}

static void wake(void)
{
    if (!sequencer.woken && !sequencer.running && !sequencer.stopped)
        timer_start(&sequencer.timer, GATHER_MS);
    sequencer.woken = true;
}

static void begin_pass(struct timer *timer)
{
    if (!sequencer.stopped)
        timer_start(timer, (int64_t)limits.checkpoint_seconds * 1000);
    sequencer.pass_due = true;
    take_step(&sequencer.timer);
}

void sequencer_start(void)
{
    sequencer.timer.fire = take_step;
    sequencer.pass_timer.fire = begin_pass;
    writer_observe(pools_writer(), wake);
    begin_pass(&sequencer.pass_timer);
}

void sequencer_stop(void)
{
    if (sequencer.stopped)
        return;
    sequencer.stopped = true;
    timer_stop(&sequencer.pass_timer);
    begin_pass(&sequencer.pass_timer);
}

const struct tree_head *sequencer_head(void)
{
    return &sequencer.head;
}

void sequencer_listen(struct listener *listener)
{
    listener_add(&sequencer.listeners, listener);
}

void sequencer_await(struct sequencer_waiter *waiter)
{
    STAILQ_INSERT_TAIL(&sequencer.waiting, waiter, link);
    take_step(&sequencer.timer);
}
