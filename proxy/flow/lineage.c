#include "proxy/flow/lineage.h"

#include "journal/emit.h"
#include "journal/histogram.h"
#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/base/tree.h"
#include "proxy/flow/rules.h"
#include "proxy/intent/intent.h"
#include "proxy/run/component.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_STEPS = 16, /* A longer path keeps its first step and its latest. */
    SWEEP_MARKS = 128,
};

struct exposure {
    int64_t id; /* When it began, in milliseconds. */
    cJSON *path;
    double ended; /* By histogram_clock, or 0 while it lasts. */
    double began; /* By the same clock, or 0 if it was loaded. */
};

struct lineage {
    struct exposure exposure;
    struct footprint *footprint; /* Or NULL. */
};

struct lineages {
    struct marks marks;
    struct lineage members[];
};

static struct lineage *lineage_of(const struct run *run, uint32_t member)
{
    return &run->lineages->members[member];
}

int64_t exposure_since(const struct run *run, uint32_t agent, double began)
{
    const struct exposure *exposure = &lineage_of(run, agent)->exposure;

    return exposure->ended == 0 || exposure->ended >= began ? exposure->id : 0;
}

int64_t exposure_of(const struct run *run, uint32_t agent)
{
    return exposure_since(run, agent, INFINITY);
}

bool exposure_is_newer(const struct run *run, uint32_t agent, double began)
{
    return lineage_of(run, agent)->exposure.began >= began;
}

static struct fact_key key_of(const struct run *run, uint32_t agent)
{
    return (struct fact_key){FACT_EXPOSURE, run_agent_name(run, agent), 0};
}

static bool load_exposure(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    uint32_t agent;

    /* A name that left the team exposed may have come back as its principal. */
    if (!names_find(run_names(run), key->name, &agent) || member_is_principal(run, agent))
        return true;
    cJSON_Delete(lineage_of(run, agent)->exposure.path);
    lineage_of(run, agent)->exposure = (struct exposure){
        stored_int(value, "id", 1), cJSON_Duplicate(input_get(value, "path"), true), 0, 0};
    return cJSON_GetArraySize(lineage_of(run, agent)->exposure.path) > 0;
}

/* `earlier` is the path that led here, or NULL. `by_sender` tells whether `via` is a sender. */
static bool expose(struct run *run, uint32_t agent, int64_t seq, const char *via, bool by_sender,
                   const cJSON *earlier)
{
    const struct fact_key key = key_of(run, agent);
    const bool is_full = cJSON_GetArraySize(earlier) == MOST_STEPS;
    struct buf value = {0};
    const cJSON *step;
    cJSON *parsed;

    if (exposure_of(run, agent) != 0 || member_is_principal(run, agent))
        return false;
    emit_open(&value, NULL, '{');
    emit_int(&value, "id", journal_clock_ms() | 1);
    emit_open(&value, "path", '[');
    cJSON_ArrayForEach (step, earlier) {
        if (!is_full || step != earlier->child->next)
            emit_canonical(&value, NULL, step);
    }
    emit_open(&value, NULL, '{');
    emit_string(&value, "agent", key.name);
    emit_string(&value, "runId", run_id(run));
    emit_int(&value, "seq", seq);
    emit_string(&value, "via", via);
    if (by_sender && earlier == NULL)
        emit_bool(&value, "earlierStepsLost", true);
    buf_add_text(&value, "}]}");
    parsed = cJSON_ParseWithLength(value.data, value.len);
    value.failed |= !load_exposure(run, &key, parsed);
    lineage_of(run, agent)->exposure.began = histogram_clock();
    cJSON_Delete(parsed);
    queue_put(run_queue(run), key, &value);
    return true;
}

bool exposure_begin(struct run *run, uint32_t agent, int64_t seq, const char *via)
{
    char text[ENTRY_TEXT_MAX + 1];

    return exposure_of(run, agent) == 0 &&
           expose(run, agent, seq, text_for_journal(via, text), false, NULL);
}

static bool hand_on_origin(struct run *run, struct edge edge, const struct cargo *cargo)
{
    const struct footprint *sender = lineage_of(run, edge.from)->footprint;
    struct footprint *receiver = lineage_of(run, edge.to)->footprint;
    struct movement later;

    if (sender == NULL || receiver == NULL || edge.from == edge.to)
        return false;
    if (cargo->movement != NULL) {
        footprint_receive(receiver, edge.from, cargo->movement, cargo->now);
        return true;
    }
    later = (struct movement){.origin = sender->carried,
                              .hash = sender->carried.hashes[MOVEMENT_TRANSMIT]};
    if (!cargo->is_reply || !lineage_lasts(later.origin.at, cargo->now) ||
        later.origin.classification < receiver->carried.classification ||
        (receiver->carried.from == edge.from && digest_equal(&receiver->carried.via, &later.hash)))
        return false;
    footprint_receive(receiver, edge.from, &later, cargo->now);
    return true;
}

bool lineage_hand_on(struct run *run, struct edge edge, const struct cargo *cargo, int64_t seq)
{
    const struct exposure *sender = &lineage_of(run, edge.from)->exposure;

    if (hand_on_origin(run, edge, cargo))
        intent_save(intents_of(run), intent_of(intents_of(run), edge.to), cargo->now);
    /* A sender that has been restarted since may have no path to give. */
    return cargo->exposure != 0 && exposure_of(run, edge.to) == 0 &&
           expose(run, edge.to, seq, run_agent_name(run, edge.from), true,
                  sender->id == cargo->exposure ? sender->path : NULL);
}

void exposure_clear(struct run *run, uint32_t agent, int64_t seq)
{
    struct exposure *exposure = &lineage_of(run, agent)->exposure;
    struct buf value = {0};

    if (exposure_of(run, agent) == 0)
        return;
    exposure->ended = histogram_clock();
    emit_open(&value, NULL, '{');
    emit_int(&value, "id", exposure->id);
    emit_canonical(&value, "path", exposure->path);
    emit_close(&value, '}');
    queue_put(run_queue(run),
              (struct fact_key){FACT_PAST_EXPOSURE, run_agent_name(run, agent), seq}, &value);
    queue_erase(run_queue(run), key_of(run, agent));
}

void exposure_emit_path(struct buf *out, const char *key, const struct run *run, uint32_t agent)
{
    emit_canonical(out, key, lineage_of(run, agent)->exposure.path);
}

void exposures_emit(struct buf *out, const char *key, const struct run *run)
{
    emit_open(out, key, '[');
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        const cJSON *path = lineage_of(run, agent)->exposure.path;

        if (exposure_of(run, agent) != 0)
            emit_canonical(out, NULL, cJSON_GetArrayItem(path, cJSON_GetArraySize(path) - 1));
    }
    emit_close(out, ']');
}

struct footprint *lineage_add_footprint(struct lineages *lineages, uint32_t agent)
{
    return lineages->members[agent].footprint = calloc(1, sizeof(struct footprint));
}

struct marks *lineage_marks(struct lineages *lineages)
{
    return &lineages->marks;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    (void)in;
    (void)settings;
    run->lineages->marks.journal = &run->journal;
    TAILQ_INIT(&run->lineages->marks.by_age);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return (run_takes_over(run) ||
            stored_objects(store, run_row(run)->key, (struct fact_key){.kind = FACT_MARK},
                           marks_load, &run->lineages->marks, fault)) &&
           (flow_rules_of(run) == NULL ||
            component_load_facts(run, store, FACT_EXPOSURE, load_exposure, fault));
}

static void take_over(struct run *next, struct run *old)
{
    marks_move(&next->lineages->marks, &old->lineages->marks);
    /* An exposure that has ended is not stored, but attempts that began in it may follow. */
    for (uint32_t agent = 0, kept; agent < run_names(old)->count; agent++) {
        struct exposure *exposure = &lineage_of(old, agent)->exposure;

        if (exposure->ended != 0 && successor_agent(next, old, agent, &kept) &&
            lineage_of(next, kept)->exposure.id == 0) {
            lineage_of(next, kept)->exposure = *exposure;
            exposure->path = NULL;
        }
    }
}

static void sweep(struct run *run)
{
    if (!run_row(run)->sealed)
        marks_expire(&run->lineages->marks, SWEEP_MARKS, journal_clock_ms());
}

static void free_state(struct run *run)
{
    for (uint32_t member = 0; member < run_names(run)->count; member++) {
        struct lineage *lineage = lineage_of(run, member);

        cJSON_Delete(lineage->exposure.path);
        if (lineage->footprint != NULL)
            buf_free(&lineage->footprint->links);
        free(lineage->footprint);
    }
    tree_free(&run->lineages->marks.tree);
}

const struct component lineages_component = {
    .size = sizeof(struct lineages),
    .agent_size = sizeof(struct lineage),
    .configure = configure,
    .load = load,
    .take_over = take_over,
    .sweep = sweep,
    .free = free_state,
};
