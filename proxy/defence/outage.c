#include "proxy/defence/outage.h"

#include "journal/emit.h"
#include "proxy/base/log.h"
#include "proxy/defence/draft.h"
#include "proxy/run/monitors.h"

static bool switch_to(struct run *run, enum monitor name, bool out)
{
    struct sentry *sentry = &run->sentries[name];
    struct buf note = {0};

    if (sentry->out == out || !run_is_open(run, &(struct problem){0}))
        return false;
    sentry->out = out;
    run_note_begin(run, &note, out ? "outage" : "outage-ended");
    emit_string(&note, "source", monitor_names[name]);
    emit_string(&note, "failurePosture", posture_names[sentry->posture]);
    run_note_end(run, &note);
    return true;
}

static void fall_back(struct run *run, const struct sentry *sentry, const char *error)
{
    struct problem problem = {0};
    struct buf answer = {0};
    struct draft draft;

    draft_begin(&draft, run, EVENT_FALLBACK, &problem);
    graph_add_all(&draft.entry.edges, sentry->has_edges ? &sentry->edges : run_graph(run));
    draft_fall_back(&draft, sentry->posture, error);
    draft_commit(&draft, false, &answer);
    if (problem.kind != PROBLEM_NONE)
        queue_break(&run->journal.queue);
    draft_free(&draft);
    buf_free(&answer);
}

static void save(struct run *run, enum monitor name)
{
    struct sentry *sentry = &run->sentries[name];
    struct buf value = {0};

    sentry->out_since = walk_count(run->journal.walk) - 1;
    emit_open(&value, NULL, '{');
    emit_int(&value, "seq", sentry->out_since);
    emit_close(&value, '}');
    queue_put(&run->journal.queue, (struct fact_key){FACT_OUTAGE, monitor_names[name], 0}, &value);
}

void outage_begin(struct run *run, enum monitor name, const char *error)
{
    const struct sentry *sentry = &run->sentries[name];

    if (!switch_to(run, name, true))
        return;
    log_with(LOG_WARNING,
             LOG_FIELDS(LOG_FIELD("run", run_id(run)),
                        LOG_FIELD("posture", posture_names[sentry->posture])),
             "the %s's outage began: %s", monitor_names[name], error);
    save(run, name);
    fall_back(run, sentry, error);
    run_wake_all(run);
}

void outages_inherit(struct run *next, const struct run *old)
{
    for (enum monitor name = 0; name < MONITOR_COUNT; name++) {
        if (!old->sentries[name].out || !switch_to(next, name, true))
            continue;
        save(next, name);
        if (next->sentries[name].posture == POSTURE_FAIL_OPEN)
            journal_withdraw(&next->journal, CLAIM_DEFENDED_THROUGHOUT,
                             "the run began while the defence had failed open");
    }
}

void outage_end(struct run *run, enum monitor name)
{
    if (!switch_to(run, name, false))
        return;
    log_run(LOG_INFO, run_id(run), "the %s's outage is over", monitor_names[name]);
    queue_erase(&run->journal.queue, (struct fact_key){FACT_OUTAGE, monitor_names[name], 0});
}

void outages_emit(struct buf *out, const char *key, const struct run *run)
{
    emit_open(out, key, '[');
    for (size_t name = 0; name < MONITOR_COUNT; name++) {
        if (!run->sentries[name].out)
            continue;
        emit_open(out, NULL, '{');
        emit_string(out, "source", monitor_names[name]);
        emit_string(out, "failurePosture", posture_names[run->sentries[name].posture]);
        emit_int(out, "seq", run->sentries[name].out_since);
        emit_close(out, '}');
    }
    emit_close(out, ']');
}
