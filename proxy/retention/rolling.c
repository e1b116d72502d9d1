#include "proxy/retention/rolling.h"

#include "proxy/api/rollover.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/restoration.h"
#include "proxy/run/retention.h"

#include <stdlib.h>

enum {
    MOST_AT_ONCE = 4,
    RESTORATION_PATIENCE_MS = 60 * 60 * 1000,
    POLL_MS = 1000,
};

struct open_run {
    struct duty duty;
    int64_t rollover_at;   /* As of the last change that it was woken for. */
    int64_t evidence_seq;  /* The latest evidence for a restoration that it has waited for, */
    int64_t evidence_seen; /* and since when, on the loop's clock. */
};

struct turn {
    struct open_run *open;
    struct job job;
    struct run_row row;
    struct retention retention;
    struct run_waiter loading;
    struct rollover rollover;
    struct problem problem;
    struct timer cleanup;
};

static void begin(struct duty *duty);

static struct agenda agenda = {sizeof(struct open_run), MOST_AT_ONCE,
                               "retention cannot roll the run over", .begin = begin};

/* A restoration may cite only entries of its own journal, so a rollover would undo one that is half
 * done. No agent can post such evidence, and a defence that gives up is not waited for without end.
 */
static bool awaits_restoration(struct open_run *open, const struct run *run)
{
    int64_t latest = 0;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        const struct restoration_evidence *evidence = restoration_evidence_of(run, agent);
        const int64_t since = walk_isolated_since(run->journal.walk, agent);
        const int64_t seqs[] = {evidence->restart.seq, evidence->admitted_at};

        for (size_t i = 0; since >= 0 && evidence->restart.seq > since && i < COUNT_OF(seqs); i++)
            latest = seqs[i] > latest ? seqs[i] : latest;
    }
    if (latest > open->evidence_seq) {
        open->evidence_seq = latest;
        open->evidence_seen = loop_now();
    }
    return latest > 0 && loop_now() - open->evidence_seen < RESTORATION_PATIENCE_MS;
}

static void wait_for_restoration(struct open_run *open)
{
    duty_wait_until(&open->duty, journal_clock_ms() + POLL_MS, "a restoration that is under way");
}

/* The evidence may have come while the inboxes were drained. */
static enum successor_action decide(struct rollover *rollover)
{
    struct open_run *open = CONTAINER_OF(rollover, struct turn, rollover)->open;

    return agenda.stopped || awaits_restoration(open, rollover->successor.old) ? SUCCESSOR_NONE
                                                                               : SUCCESSOR_ROLLOVER;
}

static void clean_up(struct timer *timer)
{
    struct turn *turn = CONTAINER_OF(timer, struct turn, cleanup);

    if (turn->problem.kind == PROBLEM_RUN_SEALED)
        duty_wait_until(&turn->open->duty, 0, NULL);
    else if (turn->problem.kind != PROBLEM_NONE)
        duty_fail(&turn->open->duty, turn->problem.detail);
    else if (run_row(turn->rollover.successor.old)->sealed)
        duty_end(&turn->open->duty);
    else
        wait_for_restoration(turn->open);
    registry_release(turn->rollover.successor.old);
    successor_free(&turn->rollover.successor);
    free(turn);
}

/* The writer may still be using the successor's queue, so that is freed in a later step. */
static void rolled_over(struct rollover *rollover, bool rolled)
{
    struct turn *turn = CONTAINER_OF(rollover, struct turn, rollover);

    agenda.counts.done += rolled;
    turn->cleanup.fire = clean_up;
    timer_start(&turn->cleanup, 0);
}

static void roll(struct turn *turn, struct run *run)
{
    const bool is_old = retention_aged_at(&turn->retention) <= journal_clock_ms();

    registry_hold(run);
    turn->rollover = (struct rollover){
        .successor = {{&turn->problem, PROBLEM_INVALID_REQUEST},
                      run,
                      .reason = is_old ? "The run reached its retention.rolloverHours."
                                       : "The run reached its retention.rolloverEntries."},
        .decide = decide,
        .done = rolled_over,
    };
    rollover_start(&turn->rollover);
}

static void loaded(struct run_waiter *waiter, struct run *run, const struct fault *fault)
{
    struct turn *turn = CONTAINER_OF(waiter, struct turn, loading);
    struct open_run *open = turn->open;

    if (run == NULL && fault->kind != FAULT_ELSEWHERE && fault->kind != FAULT_NOT_FOUND) {
        duty_fail(&open->duty, fault->detail);
    } else if (run == NULL || run_row(run)->key != turn->row.key || run_row(run)->sealed) {
        duty_wait_until(&open->duty, journal_clock_ms() + POLL_MS, NULL);
    } else if (awaits_restoration(open, run)) {
        wait_for_restoration(open);
    } else {
        roll(turn, run);
        return;
    }
    free(turn);
}

static void look(struct job *job, struct store *store)
{
    struct turn *turn = CONTAINER_OF(job, struct turn, job);

    (void)!(store_find_run(store, turn->open->duty.run_id, &turn->row, &job->fault) &&
            retention_read(store, turn->row.key, &turn->retention, &job->fault));
}

static void looked(struct job *job)
{
    struct turn *turn = CONTAINER_OF(job, struct turn, job);
    const int64_t due = retention_rollover_at(&turn->retention, turn->row.entries);
    struct duty *duty = &turn->open->duty;

    if (job->fault.kind != FAULT_NONE && job->fault.kind != FAULT_NOT_FOUND) {
        duty_fail(duty, job->fault.detail);
    } else if (!turn->retention.is_set || turn->row.sealed || agenda.stopped ||
               strcmp(turn->row.run_id, duty->run_id) != 0) {
        duty_end(duty);
    } else if (!lease_holds() || lease_is_foreign(turn->row.owner)) {
        duty_leave(duty);
    } else if (due > journal_clock_ms()) {
        duty_wait_until(duty, due, NULL);
    } else {
        turn->loading.done = loaded;
        registry_load(&turn->row, &turn->loading);
        return;
    }
    free(turn);
}

static void begin(struct duty *duty)
{
    struct turn *turn = calloc(1, sizeof *turn);

    if (turn == NULL) {
        duty_fail(duty, "out of memory");
        return;
    }
    turn->open = CONTAINER_OF(duty, struct open_run, duty);
    turn->job = (struct job){.work = look, .done = looked};
    pools_submit(POOL_QUICK, &turn->job);
}

void rolling_adopt(const char *run_id)
{
    agenda_adopt(&agenda, run_id);
}

void rolling_review(const char *run_id)
{
    if (agenda_find(&agenda, run_id) != NULL)
        agenda_wake(&agenda, run_id);
}

void rolling_note(const struct run *run)
{
    const int64_t due =
        retention_rollover_at(retention_of(run), run->journal.queue.committed.entries);
    struct open_run *open = (struct open_run *)agenda_find(&agenda, run_id(run));

    if (open != NULL && open->rollover_at == due && open->duty.state != DUTY_ELSEWHERE)
        return;
    agenda_wake(&agenda, run_id(run));
    if ((open = (struct open_run *)agenda_find(&agenda, run_id(run))) != NULL)
        open->rollover_at = due;
}

void rolling_stop(void)
{
    agenda.stopped = true;
}

bool rolling_is_busy(void)
{
    return agenda.busy > 0;
}

const struct duty *rolling_duty(const char *run_id)
{
    return agenda_find(&agenda, run_id);
}

const struct agenda_counts *rolling_counts(void)
{
    return &agenda.counts;
}
