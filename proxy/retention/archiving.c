/* A turn looks at the store and the archive, and does the first of these that applies:
 *
 * - If the archive has no folder for the run, it waits for the run's content, its leaf in the log,
 * the witnesses and the timestamp authority, and writes the folder.
 * - If the run is not yet due to be deleted, or is still needed, it waits.
 * - It verifies the folder, and deletes the run. If that fails to verify, it writes it anew.
 *
 * Nothing of this is stored, so after a crash or a takeover the next look finds what is left to do.
 */
#include "proxy/retention/archiving.h"

#include "journal/export/evidence.h"
#include "journal/export/links.h"
#include "journal/log/run_proof.h"
#include "journal/log/timestamps.h"
#include "proxy/base/log.h"
#include "proxy/base/signer.h"
#include "proxy/content/queue.h"
#include "proxy/log/authority.h"
#include "proxy/log/sequencer.h"
#include "proxy/log/witnesses.h"
#include "proxy/retention/archive.h"
#include "proxy/retention/clock.h"
#include "proxy/retention/needs.h"
#include "proxy/run/deletion.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"

enum {
    /* Even with a "keepDays" of 0, those who follow a run get this long to read its end. */
    SHORTEST_KEEP_MS = 2000,
    RETRY_MS = 100,
};

struct sealed_run {
    struct duty duty;
    char folder[ARCHIVE_NAME_SIZE]; /* Empty while it has none. */
    char successor[RUN_NAME_MAX + 1];
};

static void begin(struct duty *duty);

static struct agenda agenda = {sizeof(struct sealed_run), 1,
                               "retention cannot archive or delete the run", .begin = begin};
static uint64_t deletions;

/* The worker has all of it while the job runs. */
static struct {
    struct sealed_run *sealed;
    struct job job;
    void (*next)(void); /* What follows the job, if that succeeds. */
    int64_t node;
    bool is_stamped; /* The server has a timestamp authority. */
    struct archived_run run;
    struct run_row successor;
    bool is_due;
    struct need need;
    struct run_leaf leaf;
    struct waiter kept;
    struct sequencer_waiter sequenced;
    struct witnesses_waiter witnessed;
    struct authority_waiter stamped;
    struct deletion deletion;
} turn;

static void fail(const struct fault *fault)
{
    struct duty *duty = &turn.sealed->duty;

    if (fault->kind == FAULT_ELSEWHERE)
        duty_leave(duty);
    else
        duty_fail(duty, fault->detail);
}

static void job_done(struct job *job)
{
    if (job->fault.kind != FAULT_NONE)
        fail(&job->fault);
    else if (!agenda.stopped)
        turn.next();
}

static void submit(void (*work)(struct job *job, struct store *store), void (*next)(void))
{
    turn.job = (struct job){.work = work, .done = job_done};
    turn.next = next;
    if (!agenda.stopped)
        pools_submit(POOL_EXPORTS, &turn.job);
}

/* On a shared store, only a run's owner writes its archive and deletes it. */
static bool claim(struct store *store, struct fault *fault)
{
    struct run_row *row = &turn.run.row;

    return row->owner == turn.node || store_claim(store, row, turn.node, fault);
}

/* `when` completes "is deleted". */
static void warn_if_last(const char *when)
{
    if (turn.successor.run_id[0] == '\0' && turn.run.retention.keep_days >= 0)
        log_run(LOG_WARNING, turn.run.row.run_id,
                "the last run of the team %s is deleted %s: a new team can then have that alias, "
                "with none of its cuts and isolations",
                turn.run.retention.alias, when);
}

/* Writing the archive. */

static void write_archive(struct job *job, struct store *store)
{
    (void)!archive_write(store, &turn.run, &job->fault);
}

static void written(void)
{
    agenda.counts.done++;
    log_run(LOG_INFO, turn.run.row.run_id, "archived the run as %s, and verified that",
            turn.run.name);
    warn_if_last("after its keepDays");
    memcpy(turn.sealed->folder, turn.run.name, sizeof turn.run.name);
    duty_wait_until(&turn.sealed->duty, 0, NULL);
}

static void stamped(struct authority_waiter *waiter)
{
    if (waiter->problem.kind != PROBLEM_NONE && !agenda.stopped)
        log_run(LOG_WARNING, turn.run.row.run_id, "its archive may lack a timestamp: %s",
                waiter->problem.detail);
    submit(write_archive, written);
}

static void witnessed(struct witnesses_waiter *waiter)
{
    (void)waiter;
    turn.stamped.done = stamped;
    if (turn.is_stamped && !agenda.stopped)
        authority_await(&turn.stamped);
    else
        submit(write_archive, written);
}

static void await_witnesses(void)
{
    turn.witnessed = (struct witnesses_waiter){witnessed, .size = turn.leaf.index + 1};
    witnesses_await(&turn.witnessed);
}

static void find_leaf(struct job *job, struct store *store)
{
    const struct run_row *row = &turn.run.row;
    struct fault *fault = &job->fault;
    struct buf token = {0};
    struct key key = {0};

    if (!claim(store, fault) || !run_leaf_find(store, row, row->entries, &turn.leaf, fault))
        return;
    if (turn.leaf.index == NO_LEAF)
        fault_set(fault, FAULT_DAMAGED, "the store's log has no leaf for the seal of this journal");
    else if (turn.is_stamped && signer_load(&key, store, fault) &&
             evidence_digest_checkpoint(store, row, row->entries, &key, &turn.stamped.checkpoint,
                                        fault) &&
             timestamp_read(store, &turn.stamped.checkpoint, &token, fault))
        turn.is_stamped = token.len == 0;
    buf_free(&token);
    key_free(&key);
}

static void sequenced(struct sequencer_waiter *waiter, const struct fault *fault)
{
    (void)waiter;
    if (fault->kind != FAULT_NONE)
        fail(fault);
    else
        submit(find_leaf, await_witnesses);
}

static void await_leaf(struct waiter *waiter, bool committed)
{
    (void)waiter;
    (void)committed;
    turn.sequenced = (struct sequencer_waiter){.done = sequenced};
    if (!agenda.stopped)
        sequencer_await(&turn.sequenced);
}

/* The export has the digests of the run's tool calls, which are written a moment after the entries.
 */
static void begin_writing(void)
{
    turn.sealed->folder[0] = '\0';
    turn.is_stamped = authority_get() != NULL;
    turn.kept.done = await_leaf;
    content_await(&turn.kept);
}

/* Deleting the run. */

static void deleted(struct deletion *deletion, enum deletion_outcome outcome)
{
    (void)deletion;
    if (outcome == DELETION_DONE) {
        deletions++;
        warn_if_last("now");
    }
    if (outcome == DELETION_FAILED)
        duty_fail(&turn.sealed->duty, "the deletion could not be written");
    else
        duty_wait_until(&turn.sealed->duty, journal_clock_ms() + RETRY_MS, NULL);
}

static void verify(struct job *job, struct store *store)
{
    struct fault own = {0};

    if (!claim(store, &job->fault) || archive_verify(store, &turn.run, &own))
        return;
    turn.run.is_there = false;
    if (own.kind == FAULT_DAMAGED)
        log_run(LOG_WARNING, turn.run.row.run_id, "its archive is written anew: %s", own.detail);
    else
        job->fault = own;
}

static void verified(void)
{
    turn.deletion.done = deleted;
    if (turn.run.is_there)
        deletion_start(&turn.deletion, &turn.run.row);
    else
        begin_writing();
}

/* The look that begins a turn. */

static int64_t deletion_at(void)
{
    const int64_t soonest = turn.run.retention.sealed_at + SHORTEST_KEEP_MS;
    const int64_t due = retention_deletion_at(&turn.run.retention);

    return due > soonest ? due : soonest;
}

static void look(struct job *job, struct store *store)
{
    const char *id = turn.sealed->duty.run_id;
    struct archived_run *run = &turn.run;
    struct fault *fault = &job->fault;

    if (!store_find_run(store, id, &run->row, fault)) {
        fault->kind = fault->kind == FAULT_NOT_FOUND ? FAULT_NONE : fault->kind;
        return;
    }
    if (!run->row.sealed || strcmp(run->row.run_id, id) != 0 ||
        !retention_read(store, run->row.key, &run->retention, fault) || !run->retention.is_set)
        return;
    if (run->row.owner != 0 && run->row.owner != turn.node) {
        fault_set(fault, FAULT_ELSEWHERE, "another node owns the run");
        return;
    }
    turn.is_due = deletion_at() <= journal_clock_ms();
    (void)!(links_read_successor(store, &run->row, &turn.successor, fault) &&
            archive_find(run, fault) &&
            (!run->is_there || !turn.is_due ||
             needs_find(store, &run->row, &run->retention, turn.node != 0, &turn.need, fault)));
}

static void looked(void)
{
    struct sealed_run *sealed = turn.sealed;
    int64_t doubt_ms;

    if (!turn.run.retention.is_set) {
        archiving_review(sealed->successor);
        duty_end(&sealed->duty);
        return;
    }
    memcpy(sealed->successor, turn.successor.run_id, sizeof sealed->successor);
    memcpy(sealed->folder, turn.run.name, sizeof sealed->folder);
    if (!turn.run.is_there)
        begin_writing();
    else if (!turn.is_due)
        duty_wait_until(&sealed->duty, deletion_at(), NULL);
    else if (turn.need.what != NULL)
        duty_wait_until(&sealed->duty, turn.need.until, turn.need.what);
    else if ((doubt_ms = clock_doubt_ms(deletion_at())) > 0)
        duty_wait_until(&sealed->duty, journal_clock_ms() + doubt_ms,
                        "someone to check the clock, which may have jumped ahead");
    else
        submit(verify, verified);
}

static void begin(struct duty *duty)
{
    memset(&turn, 0, sizeof turn);
    turn.sealed = CONTAINER_OF(duty, struct sealed_run, duty);
    turn.node = lease_node();
    if (lease_holds())
        submit(look, looked);
    else
        duty_leave(duty);
}

void archiving_adopt(const char *run_id)
{
    agenda_adopt(&agenda, run_id);
}

void archiving_wake(const char *run_id)
{
    agenda_wake(&agenda, run_id);
}

void archiving_review(const char *run_id)
{
    if (agenda_find(&agenda, run_id) != NULL)
        agenda_wake(&agenda, run_id);
}

void archiving_stop(void)
{
    agenda.stopped = true;
    atomic_store(&turn.job.cancelled, true);
}

const struct duty *archiving_duty(const char *run_id)
{
    return agenda_find(&agenda, run_id);
}

const char *archiving_folder(const char *run_id)
{
    const struct sealed_run *sealed = (const struct sealed_run *)agenda_find(&agenda, run_id);

    return sealed != NULL && sealed->folder[0] != '\0' ? sealed->folder : NULL;
}

const struct agenda_counts *archiving_counts(void)
{
    return &agenda.counts;
}

uint64_t archiving_deletions(void)
{
    return deletions;
}
