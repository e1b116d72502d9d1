#include "proxy/content/expiry.h"

#include "proxy/base/log.h"
#include "proxy/content/queue.h"
#include "proxy/http/server.h"
#include "proxy/run/pools.h"

#include <time.h>

enum {
    SOONEST_MS = 1000,
    SURVEY_MS = 60 * 1000,
    MOST_RUNS = 256, /* Of one survey. If there are more, the next comes soon. */
};

static struct {
    struct timer timer;
    int64_t next; /* When the timer fires, or 0 during a survey. */
    int64_t pause;
    struct job job;
    /* The rest is the worker's. */
    struct run_row due[MOST_RUNS];
    size_t count;
    int64_t shortest;
} survey = {.pause = SURVEY_MS};

static void schedule(int64_t delay_ms)
{
    survey.next = loop_now() + delay_ms;
    timer_start(&survey.timer, delay_ms);
}

void expiry_note_lifetime(int64_t milliseconds)
{
    if (milliseconds == 0 || milliseconds >= survey.pause)
        return;
    survey.pause = milliseconds > SOONEST_MS ? milliseconds : SOONEST_MS;
    if (survey.next > loop_now() + survey.pause)
        schedule(survey.pause);
}

/* A damaged ledger must not keep the other runs' content from expiring. */
static bool note_ledger(void *context, const struct fact *fact, struct fault *fault)
{
    struct kept_ledger ledger;

    (void)context;
    (void)fault;
    if (!kept_ledger_parse(fact->value, fact->len, &ledger, &(struct fault){0}) || ledger.due == 0)
        return true;
    if (ledger.lifetime < survey.shortest)
        survey.shortest = ledger.lifetime;
    if (ledger.due / 1000 <= time(NULL))
        memcpy(survey.due[survey.count++].run_id, ledger.run_id, sizeof ledger.run_id);
    return survey.count < MOST_RUNS;
}

static void find_runs(struct job *job, struct store *store)
{
    survey.count = 0;
    survey.shortest = SURVEY_MS;
    if (!store_read_all_runs(store, FACT_KEPT_LEDGER, note_ledger, NULL, &job->fault))
        survey.count = 0;
    for (struct run_row *row = survey.due; row < survey.due + survey.count; row++) {
        const struct run_row named = *row;

        if (!store_find_run(store, named.run_id, row, &(struct fault){0}))
            row->key = 0;
    }
}

static void surveyed(struct job *job)
{
    if (job->fault.kind != FAULT_NONE)
        log_line(LOG_DEBUG, "cannot look for expired content yet: %s", job->fault.detail);
    for (size_t i = 0; i < survey.count && !server_is_stopping(); i++) {
        if (survey.due[i].key != 0)
            content_sweep(&survey.due[i]);
    }
    expiry_note_lifetime(survey.count == MOST_RUNS ? SOONEST_MS : survey.shortest);
    schedule(survey.pause);
}

static void start_survey(struct timer *timer)
{
    (void)timer;
    survey.next = 0;
    survey.pause = SURVEY_MS;
    survey.job = (struct job){.work = find_runs, .done = surveyed};
    if (!server_is_stopping())
        pools_submit(POOL_EXPORTS, &survey.job);
}

void expiry_start(void)
{
    survey.timer.fire = start_survey;
    schedule(0);
}
