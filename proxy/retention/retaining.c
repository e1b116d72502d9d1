#include "proxy/retention/retaining.h"

#include "journal/emit.h"
#include "proxy/base/log.h"
#include "proxy/retention/archive.h"
#include "proxy/retention/archiving.h"
#include "proxy/retention/clock.h"
#include "proxy/retention/rolling.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/succession.h"

enum {
    RETRY_MS = 1000,
    ADOPTED_A_TURN = 128,
};

struct found_run {
    char id[RUN_NAME_MAX + 1];
    bool sealed;
};

static void changed(const struct run *run);
static void removed(const char *run_id);

static struct retention_observer observer = {.changed = changed, .removed = removed};

static struct {
    struct listener nodes;
    struct timer timer;
    struct job job;
    bool under_way, again, stopped, has_warned;
    size_t adopted;
    struct buf found; /* Of struct found_run. This and the rest are the worker's. */
    bool lacks_archive;
} survey;

/* A successor that failed to load is known only through its predecessor. */
static void changed(const struct run *run)
{
    if (!run->journal.queue.committed.sealed) {
        rolling_note(run);
        return;
    }
    rolling_review(run_id(run));
    if (run_is_superseded(run))
        rolling_adopt(run_successor_id(run));
    if (observer.archives)
        archiving_wake(run_id(run));
}

static void removed(const char *run_id)
{
    rolling_review(run_id);
    archiving_review(run_id);
}

/* One damaged fact must not keep the other runs back. */
static bool note_fact(void *context, const struct fact *fact, struct fault *fault)
{
    struct retention retention;
    struct found_run found;

    (void)context;
    if (!retention_parse(fact->value, fact->len, &retention)) {
        log_line(LOG_ERROR, "a run's stored retention is damaged, so that run is left as it is");
        return true;
    }
    memcpy(found.id, retention.run_id, sizeof found.id);
    found.sealed = retention.sealed_at > 0;
    survey.lacks_archive |= retention_lacks_archive(&retention);
    if (!found.sealed || observer.archives)
        buf_add(&survey.found, &found, sizeof found);
    return !survey.found.failed || FAULT_NO_MEMORY(fault);
}

static void find_runs(struct job *job, struct store *store)
{
    (void)!store_read_all_runs(store, FACT_RETENTION, note_fact, NULL, &job->fault);
}

static void begin_survey(struct timer *timer);

static void adopt_some(struct timer *timer)
{
    const struct found_run *found = (const void *)survey.found.data;
    const size_t count = survey.found.len / sizeof *found;

    for (int i = 0; i < ADOPTED_A_TURN && survey.adopted < count; i++, survey.adopted++)
        (found[survey.adopted].sealed ? archiving_adopt : rolling_adopt)(found[survey.adopted].id);
    if (survey.adopted < count) {
        timer_start(timer, 1);
        return;
    }
    buf_free(&survey.found);
    survey.under_way = survey.again || survey.job.fault.kind != FAULT_NONE;
    timer->fire = begin_survey;
    if (survey.under_way)
        timer_start(timer, survey.job.fault.kind != FAULT_NONE ? RETRY_MS : 0);
}

static void surveyed(struct job *job)
{
    (void)job;
    if (survey.lacks_archive && !survey.has_warned)
        log_line(LOG_WARNING, NO_ARCHIVE_WARNING);
    survey.has_warned = survey.lacks_archive;
    survey.adopted = 0;
    survey.timer.fire = adopt_some;
    adopt_some(&survey.timer);
}

static void begin_survey(struct timer *timer)
{
    (void)timer;
    survey.under_way = true;
    survey.again = false;
    survey.job = (struct job){.work = find_runs, .done = surveyed};
    if (!survey.stopped)
        pools_submit(POOL_LOADS, &survey.job);
}

/* A node that has gone may have left runs that no one else would ask for. */
static void nodes_changed(struct listener *listener, const struct change *change)
{
    (void)listener;
    (void)change;
    if (survey.under_way)
        survey.again = true;
    else
        begin_survey(NULL);
}

bool retaining_open(const char *archive, const char *data, struct fault *fault)
{
    observer.archives = archive != NULL;
    retention_observe(&observer);
    return archive == NULL || archive_prepare(archive, data, fault);
}

void retaining_start(void)
{
    clock_watch_start();
    survey.nodes.hear = nodes_changed;
    lease_listen(&survey.nodes);
    begin_survey(NULL);
}

void retaining_stop(void)
{
    survey.stopped = true;
    rolling_stop();
    archiving_stop();
}

static void emit_time(struct buf *out, const char *key, int64_t milliseconds)
{
    if (milliseconds == RETENTION_NEVER)
        emit_string(out, key, NULL);
    else
        emit_instant(out, key, milliseconds / 1000);
}

static const char *waits_for(const struct run *run, const struct duty *duty)
{
    const struct retention *retention = retention_of(run);

    if (duty != NULL && duty->waits_for != NULL)
        return duty->waits_for;
    if (run_row(run)->sealed)
        return !observer.archives                      ? "a server with --archive"
               : archiving_folder(run_id(run)) == NULL ? "its archive to be written"
                                                       : NULL;
    return retention_aged_at(retention) <= journal_clock_ms() &&
                   retention_rollover_at(retention, run_entry_count(run)) == RETENTION_NEVER
               ? "an entry, since an empty run does not roll over"
               : NULL;
}

void retaining_emit(struct buf *out, const struct run *run, bool with_cause)
{
    const struct retention *retention = retention_of(run);
    const bool sealed = run_row(run)->sealed;
    const struct duty *duty;

    if (!retention->is_set)
        return;
    duty = (sealed ? archiving_duty : rolling_duty)(run_id(run));
    emit_open(out, "retention", '{');
    retention_emit_settings(out, retention);
    emit_time(out, "rolloverAt", sealed ? RETENTION_NEVER : retention_aged_at(retention));
    emit_string(out, "archive", sealed ? archiving_folder(run_id(run)) : NULL);
    emit_time(out, "deleteAt",
              observer.archives ? retention_deletion_at(retention) : RETENTION_NEVER);
    emit_string(out, "waitsFor", waits_for(run, duty));
    emit_string(out, "error",
                duty == NULL || duty->error.len == 0 ? NULL
                : with_cause                         ? buf_text(&duty->error)
                                                     : "the server's log has the cause");
    emit_close(out, '}');
}
