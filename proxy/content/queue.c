#include "proxy/content/queue.h"

#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/content/batch.h"
#include "proxy/content/expiry.h"
#include "proxy/content/keeping.h"
#include "proxy/http/server.h"
#include "proxy/run/pools.h"
#include "proxy/run/purge.h"
#include "proxy/run/succession.h"

#include <stdlib.h>

enum {
    SLICE_BYTES = 256 * 1024, /* What the loop copies at once. */
    LOOK_AHEAD_TASKS = 1024,
    MOST_TRIES = 4,
    WARNING_MS = 60 * 1000,
};

static void copy_loans(struct timer *timer);
static void go_on(void);

static struct {
    TAILQ_HEAD(, task) tasks;
    STAILQ_HEAD(, task) loans; /* The tasks whose bytes are being copied. */
    struct task *new_loan;
    struct timer copying;
    bool busy; /* A batch is under way, or waiters are being called. */
    struct content_batch batch;
    struct job job;
    unsigned tries;
    int64_t next_warning;
    struct content_counts counts;
} queue = {TAILQ_HEAD_INITIALIZER(queue.tasks), STAILQ_HEAD_INITIALIZER(queue.loans),
           .copying.fire = copy_loans};

const struct content_counts *content_counts(void)
{
    return &queue.counts;
}

static void warn(const char *run_id, const char *why)
{
    if (loop_now() < queue.next_warning)
        return;
    queue.next_warning = loop_now() + WARNING_MS;
    log_run(LOG_WARNING, run_id, "some content is not kept or erased: %s", why);
}

static void miss(const char *run_id, const struct kept_piece *piece, const char *why)
{
    if (piece->seq < 0)
        return;
    queue.counts.missed++;
    keeping_note_missed(run_id, 1);
    warn(run_id, why);
}

static bool is_piece(const struct task *task)
{
    return task->kind == TASK_KEEP || task->kind == TASK_KEEP_WAITED;
}

/* NULL when memory runs out. */
static struct task *add(enum task_kind kind, int64_t run, const char *run_id, size_t bytes)
{
    struct task *task = calloc(1, sizeof *task);

    if (task == NULL || (bytes > 0 && !buf_reserve(&task->bytes, bytes))) {
        free(task);
        return NULL;
    }
    task->kind = kind;
    task->run = run;
    task->journaled = !is_piece(task);
    snprintf(task->run_id, sizeof task->run_id, "%s", run_id);
    queue.counts.queued_bytes += task->charge = sizeof *task + bytes;
    TAILQ_INSERT_TAIL(&queue.tasks, task, link);
    return task;
}

static void end(struct task *task, bool ok)
{
    struct waiter *waiter = task->waiter;

    TAILQ_REMOVE(&queue.tasks, task, link);
    queue.counts.queued_bytes -= task->charge;
    buf_free(&task->bytes);
    free(task);
    if (waiter != NULL)
        waiter->done(waiter, ok);
}

static void give_up(struct task *task, const char *why)
{
    if (is_piece(task))
        miss(task->run_id, &task->progress.piece, why);
    else if (task->kind == TASK_COUNT)
        keeping_note_counted(task->run_id, task->missed, false);
    else
        warn(task->run_id, why);
    end(task, false);
}

static void advance(struct task *task, const struct progress *progress)
{
    const bool sweeps = task->kind == TASK_SWEEP;

    task->progress = *progress;
    if (task->kind == TASK_COUNT)
        keeping_note_counted(task->run_id, task->missed, true);
    if (task->kind == TASK_ERASE)
        (void)add(TASK_SWEEP, task->run, task->run_id, 0);
    if (sweeps && !progress->finished && !server_is_stopping())
        (void)add(TASK_SWEEP, task->run, task->run_id, 0);
    else if (sweeps && !server_is_stopping())
        purge_start();
    queue.counts.missed += progress->missed;
    queue.counts.kept += progress->finished && progress->piece.id > 0 && progress->piece.seq >= 0;
    if (progress->finished || sweeps)
        end(task, true);
}

static void finish(struct job *job)
{
    struct content_batch *batch = &queue.batch;
    const struct kept_ledger *ledger = &batch->vault.ledger;
    const bool failed = job->fault.kind != FAULT_NONE;

    if (!failed && !batch->change.conflict) {
        queue.tries = 0;
        keeping_note_ledger(ledger);
        expiry_note_lifetime(ledger->lifetime);
        if (batch->warning.kind != FAULT_NONE)
            warn(ledger->run_id, batch->warning.detail);
        for (size_t i = 0; i < batch->count; i++)
            advance(batch->tasks[i], &batch->progress[i]);
    } else if (failed || ++queue.tries == MOST_TRIES) {
        queue.tries = 0;
        for (size_t i = 0; i < batch->count; i++)
            give_up(batch->tasks[i], failed ? job->fault.detail : "the run is deleted or too busy");
    }
    batch_free(batch);
    queue.busy = false;
    go_on();
}

static void commit(struct job *job, struct store *store)
{
    (void)!batch_commit(&queue.batch, store, &job->fault);
}

static void draw_up(struct job *job, struct store *store)
{
    (void)!batch_draw_up(&queue.batch, store, &job->fault);
}

static void drawn_up(struct job *job)
{
    if (job->fault.kind != FAULT_NONE) {
        finish(job);
        return;
    }
    queue.job = (struct job){.work = commit, .done = finish};
    pools_submit(POOL_WRITER, &queue.job);
}

static bool is_ready(const struct task *task)
{
    return task->journaled && task->borrowed == NULL;
}

/* A batch has the first task, and if that is a piece, the pieces of its run that follow. */
static void start_batch(struct task *first)
{
    struct content_batch *batch = &queue.batch;
    struct task *task = TAILQ_NEXT(first, link);

    *batch = (struct content_batch){.tasks = {first}, .count = 1};
    for (size_t seen = 0; is_piece(first) && task != NULL && seen < LOOK_AHEAD_TASKS;
         seen++, task = TAILQ_NEXT(task, link)) {
        if (task->run != first->run || task->kind == TASK_WAIT)
            continue;
        /* The copy of a waiting message must be on disk before it is looked for. */
        if (!is_piece(task) || !is_ready(task) || batch->count == BATCH_TASKS ||
            (task->kind == TASK_KEEP_WAITED && batch->tasks[batch->count - 1]->kind == TASK_KEEP))
            break;
        batch->tasks[batch->count++] = task;
    }
    queue.job = (struct job){.work = draw_up, .done = drawn_up};
    pools_submit(POOL_CONTENT, &queue.job);
}

static void go_on(void)
{
    struct task *task;

    if (queue.busy)
        return;
    queue.busy = true;
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): end unlinks what it frees. */
    while ((task = TAILQ_FIRST(&queue.tasks)) != NULL && task->kind == TASK_WAIT && is_ready(task))
        end(task, true);
    if ((queue.busy = task != NULL && is_ready(task)))
        start_batch(task);
}

static void copy_loans(struct timer *timer)
{
    do {
        struct task *task = STAILQ_FIRST(&queue.loans);
        const size_t left = (size_t)task->progress.piece.bytes - task->bytes.len;

        buf_add(&task->bytes, task->borrowed + task->bytes.len,
                left < SLICE_BYTES ? left : SLICE_BYTES);
        if (left <= SLICE_BYTES) {
            struct waiter *lender = task->waiter;

            STAILQ_REMOVE_HEAD(&queue.loans, loan_link);
            task->borrowed = NULL;
            task->waiter = NULL;
            if (lender != NULL)
                lender->done(lender, true);
        }
    } while (!STAILQ_EMPTY(&queue.loans) && loop_has_time());
    if (STAILQ_EMPTY(&queue.loans))
        timer_stop(timer);
    else
        timer_start(timer, 0);
    go_on();
}

/* The seq of an entry that was lost is given to another, which must not get this content. */
static void journaled(struct waiter *waiter, bool committed)
{
    struct task *task = CONTAINER_OF(waiter, struct task, journal);

    task->journaled = true;
    if (!committed)
        task->kind = TASK_WAIT;
    go_on();
}

static bool has_room(size_t bytes)
{
    return TAILQ_EMPTY(&queue.tasks) ||
           queue.counts.queued_bytes + bytes <= limits.kept_queue_bytes;
}

void content_keep(struct run *run, int64_t home, const struct kept_piece *piece, const char *bytes)
{
    const size_t len = (size_t)piece->bytes;
    struct task *task =
        has_room(len) && piece->part < KEPT_PARTS
            ? add(bytes != NULL ? TASK_KEEP : TASK_KEEP_WAITED, home, run_id(run), len)
            : NULL;

    if (task == NULL) {
        miss(run_id(run), piece, "it comes faster than it is written (--max-kept-queue-bytes)");
        return;
    }
    task->predecessor = run_predecessors(run)[0];
    task->progress.piece = *piece;
    if (bytes != NULL && len <= SLICE_BYTES) {
        buf_add(&task->bytes, bytes, len);
    } else if (bytes != NULL) {
        task->borrowed = bytes;
        queue.new_loan = task;
        STAILQ_INSERT_TAIL(&queue.loans, task, loan_link);
        timer_start(&queue.copying, 0);
    }
    task->journal.done = journaled;
    queue_sync(run_queue(run), &task->journal);
}

/* Loans are copied in order, so the lender of several waits for the last. */
void content_take_loan(struct task **loan)
{
    if (queue.new_loan != NULL)
        *loan = queue.new_loan;
    queue.new_loan = NULL;
}

void content_await_return(struct task *loan, struct waiter *waiter)
{
    loan->waiter = waiter;
}

bool content_count_missed(const struct run *run, int64_t count)
{
    struct task *task = has_room(0) ? add(TASK_COUNT, run_row(run)->key, run_id(run), 0) : NULL;

    if (task == NULL)
        return false;
    task->missed = count;
    go_on();
    return true;
}

static void add_awaited(enum task_kind kind, int64_t run, const char *run_id, struct waiter *waiter)
{
    struct task *task = add(kind, run, run_id, 0);

    if (task != NULL)
        task->waiter = waiter;
    else if (waiter != NULL)
        waiter->done(waiter, false);
    go_on();
}

void content_await(struct waiter *waiter)
{
    if (TAILQ_EMPTY(&queue.tasks))
        waiter->done(waiter, true);
    else
        add_awaited(TASK_WAIT, 0, "", waiter);
}

void content_erase(const struct run_row *row, struct waiter *waiter)
{
    add_awaited(TASK_ERASE, row->key, row->run_id, waiter);
}

void content_sweep(const struct run_row *row)
{
    add_awaited(TASK_SWEEP, row->key, row->run_id, NULL);
}
