#include "proxy/run/summarising.h"

#include "journal/scene.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/holds.h"
#include "proxy/intent/ruling.h"
#include "proxy/run/intents.h"
#include "proxy/run/isolation.h"
#include "proxy/run/monitors.h"
#include "proxy/run/run_summary.h"
#include "proxy/run/succession.h"

#include <string.h>

/* Each state that a summary counts changes with the graph, or with a fact of one of these kinds. */
static const char *const followed_kinds[] = {FACT_OUTAGE,  FACT_HOLD,     FACT_ISOLATION,
                                             FACT_CONDUCT, FACT_EXPOSURE, FACT_SEAL};

struct summarising {
    struct run_summary events; /* Only the breaches and the refusals. */
    struct buf stored;
    bool due;            /* The next commit must have the summary. */
    bool behind;         /* The next sweep must save it. */
    int64_t first_lapse; /* Of the holds that the stored summary counts, or 0. */
};

/* An agent that has never had an outgoing edge, as at the end of a pipeline, is no trouble. */
static bool was_cut_off(const struct run *run, uint32_t agent)
{
    const struct isolation *isolation = isolation_of(run, agent);

    return run_isolates(run, agent) &&
           (walk_isolated_since(run->journal.walk, agent) > 0 || isolation->pinned ||
            isolation->cut_off || isolation->lost.count > 0);
}

static int64_t count_holds(const struct intents *intents, int64_t now, struct lapses *lapses)
{
    const struct hold *hold;
    int64_t count = 0;

    TAILQ_FOREACH (hold, &intents->holds, link) {
        if (hold_status(intents, hold, now) != HOLD_PENDING)
            continue;
        count++;
        if (hold->kind != HOLD_SWARM)
            lapses_add(lapses, hold->since + intents->rules.hold_ms);
    }
    return count;
}

static struct run_summary summarise(const struct run *run, int64_t now, struct lapses *lapses)
{
    struct run_summary summary = run->summarising->events;

    summary.known = true;
    summary.rolled_over = run_is_superseded(run);
    if (summary.rolled_over)
        return summary;
    for (enum monitor monitor = 0; monitor < MONITOR_COUNT; monitor++)
        summary.counts[CONCERN_OUTAGES] += monitor_has_outage(run, monitor);
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        summary.counts[CONCERN_ISOLATED] += was_cut_off(run, agent);
        summary.counts[CONCERN_SUSPENDED] += intents_suspend(intents_of(run), agent);
        summary.counts[CONCERN_EXPOSED] += exposure_of(run, agent) != 0;
    }
    if (!run_row(run)->sealed)
        summary.counts[CONCERN_HOLDS] = count_holds(intents_of(run), now, lapses);
    return summary;
}

void summarising_save(struct run *run)
{
    struct summarising *state = run->summarising;
    struct lapses lapses = {0};
    const struct run_summary summary = summarise(run, journal_clock_ms(), &lapses);
    struct buf value = {0};

    run_summary_write(&value, &summary, &lapses);
    if (value.failed)
        queue_break(run_queue(run));
    else if (strcmp(buf_text(&value), buf_text(&state->stored)) != 0)
        queue_write(
            run_queue(run),
            &(struct write){WRITE_FACT, .fact = {{.kind = FACT_SUMMARY}, value.data, value.len}});
    buf_free(&state->stored);
    state->stored = value;
    state->due = state->behind = false;
    state->first_lapse = lapses.first;
}

static bool is_followed(const struct write *write)
{
    for (size_t i = 0; write->fact.key.kind != NULL && i < COUNT_OF(followed_kinds); i++) {
        if (strcmp(write->fact.key.kind, followed_kinds[i]) == 0)
            return true;
    }
    return false;
}

void summarising_complete(struct write_queue *queue, const struct change *change, size_t cursor)
{
    struct run *run = CONTAINER_OF(queue, struct run, journal.queue);
    bool due = run->summarising->due;
    struct write write;

    while (!due && change_next(change, &cursor, &write))
        due = is_followed(&write);
    if (due)
        summarising_save(run);
}

void summarising_emit(struct buf *out, const struct run *run)
{
    const int64_t now = journal_clock_ms();
    const struct run_summary summary = summarise(run, now, &(struct lapses){0});

    run_summary_emit(out, &summary, run_row(run)->sealed, now);
}

/* A successor knows its team's holds and exposure only once it is loaded. Until then it has no
 * summary, which is better than one that looks healthy. */
static void create(struct run *run)
{
    if (run_row(run)->predecessor == 0)
        summarising_save(run);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return store_read_value(store, run_row(run)->key, (struct fact_key){.kind = FACT_SUMMARY},
                            &run->summarising->stored, fault);
}

static void count_event(struct summarising *state, enum concern concern, int64_t at)
{
    state->due |= state->events.last_at[concern] != at;
    state->behind = true;
    state->events.counts[concern]++;
    state->events.last_at[concern] = at;
}

static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    if (entry_was_stopped(entry))
        count_event(run->summarising, CONCERN_REFUSALS, entry->at);
    else if (entry->event == EVENT_DELIVERY && !entry->edge_in_force)
        count_event(run->summarising, CONCERN_BREACHES, entry->at);
    else if (entry->event == EVENT_DECISION || entry->event == EVENT_FALLBACK)
        run->summarising->due = true;
    return true;
}

static void keep(struct run *run, struct keeper *keeper)
{
    struct run_summary *events = &run->summarising->events;

    keep_bytes(keeper, events->counts, sizeof events->counts);
    keep_bytes(keeper, events->last_at, sizeof events->last_at);
}

static void sweep(struct run *run)
{
    const struct summarising *state = run->summarising;

    if (state->behind || (state->first_lapse != 0 && journal_clock_ms() >= state->first_lapse))
        summarising_save(run);
}

static void free_state(struct run *run)
{
    buf_free(&run->summarising->stored);
}

const struct component summarising_component = {
    .size = sizeof(struct summarising),
    .create = create,
    .load = load,
    .observe = observe,
    .keep = keep,
    .sweep = sweep,
    .free = free_state,
};
