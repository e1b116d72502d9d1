#include "proxy/run/restoration.h"

#include "proxy/run/component.h"

#include <inttypes.h>

enum {
    DEFAULT_THRESHOLD = 5
};

struct restoration {
    int64_t threshold;
    struct restoration_evidence agents[];
};

const struct restoration_evidence *restoration_evidence_of(const struct run *run, uint32_t agent)
{
    return &run->restoration->agents[agent];
}

int64_t restoration_threshold(const struct run *run)
{
    return run->restoration->threshold;
}

void restoration_write_rule(const struct run *run, struct buf *out)
{
    buf_printf(out, "{\"rule\":\"restart-then-external-score-below\",\"threshold\":%" PRId64 "}",
               restoration_threshold(run));
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *own = input_object(in, input_get(settings, "restoration"), WORDS("threshold"));

    run->restoration->threshold =
        input_int(in, input_get(own, "threshold"), 0, 10, DEFAULT_THRESHOLD);
}

static void create(struct run *run)
{
    struct buf rule = {0};

    restoration_write_rule(run, &rule);
    run_save_document(run, &rule);
}

static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;
    struct restoration_evidence *agents = run->restoration->agents;

    if (entry->event == EVENT_RESTART)
        agents[entry->agent] =
            (struct restoration_evidence){.restart = {entry->seq, shaped->digest}};
    else if (entry->event == EVENT_ASSESSMENT && entry->witness == WITNESS_EXTERNAL)
        agents[entry->agent] = (struct restoration_evidence){
            agents[entry->agent].restart, {entry->seq, shaped->digest}, entry->score, 0};
    else if (entry->event == EVENT_RESTORATION && entry->admitted)
        agents[entry->agent].admitted_at = entry->seq;
    return true;
}

static void keep(struct run *run, struct keeper *keeper)
{
    keep_bytes(keeper, run->restoration->agents,
               run_names(run)->count * sizeof *run->restoration->agents);
}

/* Evidence is not inherited: a restoration may cite only entries of its own journal. */
const struct component restoration_component = {
    .size = sizeof(struct restoration),
    .agent_size = sizeof(struct restoration_evidence),
    .configure = configure,
    .create = create,
    .observe = observe,
    .keep = keep,
};
