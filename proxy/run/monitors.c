#include "proxy/run/monitors.h"

#include "journal/emit.h"
#include "proxy/run/component.h"
#include "proxy/run/inbox.h"
#include "proxy/run/notes.h"
#include "proxy/run/upstreams.h"

enum {
    MOST_WATCHDOG_SECONDS = 366 * 24 * 60 * 60
};

struct monitor_state {
    enum posture posture;
    bool has_edges; /* Without edges, its fallback keeps the graph in force. */
    struct graph edges;
    bool out; /* Its outage is going on. */
    int64_t out_since;
};

struct monitors {
    struct monitor_state each[MONITOR_COUNT];
    struct watchdog watchdog;
};

const char *const monitor_names[] = {"inspector", "watchdog", NULL};

struct watchdog *watchdog_of(const struct run *run)
{
    return run->monitors != NULL && run->monitors->watchdog.period_ms > 0 ? &run->monitors->watchdog
                                                                          : NULL;
}

bool monitor_has_outage(const struct run *run, enum monitor monitor)
{
    return run->monitors->each[monitor].out;
}

enum posture monitor_posture(const struct run *run, enum monitor monitor)
{
    return run->monitors->each[monitor].posture;
}

bool monitor_blocks_traffic(const struct run *run, enum monitor monitor)
{
    return monitor_has_outage(run, monitor) && monitor_posture(run, monitor) == POSTURE_FAIL_CLOSED;
}

const struct graph *monitor_fallback(const struct run *run, enum monitor monitor)
{
    const struct monitor_state *state = &run->monitors->each[monitor];

    return state->has_edges ? &state->edges : run_graph(run);
}

bool monitor_set_outage(struct run *run, enum monitor monitor, bool out)
{
    const struct fact_key key = {FACT_OUTAGE, monitor_names[monitor], 0};
    struct monitor_state *state = &run->monitors->each[monitor];
    struct buf text = {0};

    if (state->out == out || !run_is_open(run, &(struct problem){0}))
        return false;
    state->out = out;
    run_note_begin(run, &text, out ? "outage" : "outage-ended");
    emit_string(&text, "source", monitor_names[monitor]);
    emit_string(&text, "failurePosture", posture_names[state->posture]);
    run_note_end(run, &text);
    if (!out) {
        queue_erase(run_queue(run), key);
        return true;
    }
    state->out_since = run_entry_count(run) - 1;
    emit_open(&text, NULL, '{');
    emit_int(&text, "seq", state->out_since);
    emit_close(&text, '}');
    queue_put(run_queue(run), key, &text);
    return true;
}

void outages_emit(struct buf *out, const char *key, const struct run *run)
{
    emit_open(out, key, '[');
    for (size_t name = 0; name < MONITOR_COUNT; name++) {
        if (!run->monitors->each[name].out)
            continue;
        emit_open(out, NULL, '{');
        emit_string(out, "source", monitor_names[name]);
        emit_string(out, "failurePosture", posture_names[run->monitors->each[name].posture]);
        emit_int(out, "seq", run->monitors->each[name].out_since);
        emit_close(out, '}');
    }
    emit_close(out, ']');
}

static void read_fallback(struct run *run, struct input in, const cJSON *settings,
                          enum monitor name)
{
    const cJSON *fallback =
        input_object(in, input_get(settings, "onFailure"), WORDS("failurePosture", "edges"));
    struct monitor_state *state = &run->monitors->each[name];

    state->posture =
        input_word(in, input_get(fallback, "failurePosture"), posture_names, POSTURE_FAIL_CLOSED);
    if ((state->has_edges = input_get(fallback, "edges") != NULL))
        input_edges(in, input_get(fallback, "edges"), run_names(run), &state->edges);
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *watchdog;

    read_fallback(run, in, input_object(in, input_get(settings, "inspector"), NULL),
                  MONITOR_INSPECTOR);
    watchdog = input_object(in, input_get(settings, "watchdog"), WORDS("seconds", "onFailure"));
    if (watchdog == NULL)
        return;
    run->monitors->watchdog.run = run;
    run->monitors->watchdog.period_ms =
        1000 * input_int(in, input_need(in, watchdog, "seconds"), 1, MOST_WATCHDOG_SECONDS, 0);
    read_fallback(run, in, watchdog, MONITOR_WATCHDOG);
}

static void create(struct run *run)
{
    if (watchdog_of(run) != NULL)
        queue_put(run_queue(run), (struct fact_key){.kind = FACT_WATCHDOG}, &(struct buf){0});
}

static bool load_outage(void *context, const struct fact_key *key, const cJSON *value)
{
    int name = vocabulary_find(monitor_names, key->name);
    struct run *run = context;

    if (name >= 0) {
        run->monitors->each[name].out = true;
        run->monitors->each[name].out_since = stored_int(value, "seq", 0);
    }
    return name >= 0;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_OUTAGE, load_outage, fault);
}

static void seal(struct run *run)
{
    queue_erase(run_queue(run), (struct fact_key){.kind = FACT_WATCHDOG});
}

static bool has_monitor(const struct run *run, enum monitor monitor)
{
    return monitor == MONITOR_WATCHDOG ? watchdog_of(run) != NULL
                                       : upstream_of_inspector(run)->url != NULL;
}

static bool fails_open(const struct run *run, enum monitor monitor)
{
    return monitor_has_outage(run, monitor) && monitor_posture(run, monitor) == POSTURE_FAIL_OPEN;
}

/* Outages go on without a new fallback, since the graph of `next` has had theirs. That of a
 * monitor that is removed ends, but a message that it let into an inbox gets its entry in `next`.
 */
static void inherit(struct run *next, struct run *old)
{
    for (enum monitor monitor = 0; monitor < MONITOR_COUNT; monitor++) {
        if (!monitor_has_outage(old, monitor))
            continue;
        if (has_monitor(next, monitor))
            monitor_set_outage(next, monitor, true);
        if (fails_open(next, monitor) || (fails_open(old, monitor) && inbox_waiting_count(old) > 0))
            journal_withdraw(&next->journal, CLAIM_DEFENDED_THROUGHOUT,
                             "the run began while the defence had failed open");
    }
}

static void free_state(struct run *run)
{
    for (size_t i = 0; i < MONITOR_COUNT; i++)
        graph_free(&run->monitors->each[i].edges);
}

const struct component monitors_component = {
    .size = sizeof(struct monitors),
    .configure = configure,
    .create = create,
    .load = load,
    .seal = seal,
    .inherit = inherit,
    .free = free_state,
};
