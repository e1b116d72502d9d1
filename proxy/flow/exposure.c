#include "proxy/flow/exposure.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/base/text.h"
#include "proxy/flow/rules.h"
#include "proxy/run/component.h"
#include "proxy/run/members.h"

enum {
    MOST_STEPS = 16 /* A longer path keeps its first step and its latest. */
};

struct exposure {
    int64_t id; /* When it began, in milliseconds. */
    cJSON *path;
};

int64_t exposure_of(const struct run *run, uint32_t agent)
{
    return run->exposures[agent].id;
}

static struct fact_key key_of(const struct run *run, uint32_t agent)
{
    return (struct fact_key){FACT_EXPOSURE, run_agent_name(run, agent), 0};
}

static bool load_exposure(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    uint32_t agent;

    if (!names_find(run_names(run), key->name, &agent))
        return true;
    run->exposures[agent] = (struct exposure){stored_int(value, "id", 1),
                                              cJSON_Duplicate(input_get(value, "path"), true)};
    return cJSON_GetArraySize(run->exposures[agent].path) > 0;
}

/* `earlier` is the path that led here, or NULL. */
static bool expose(struct run *run, uint32_t agent, int64_t seq, const char *via,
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
    buf_add_text(&value, "}]}");
    parsed = cJSON_ParseWithLength(value.data, value.len);
    value.failed |= !load_exposure(run, &key, parsed);
    cJSON_Delete(parsed);
    queue_put(run_queue(run), key, &value);
    return true;
}

bool exposure_begin(struct run *run, uint32_t agent, int64_t seq, const char *via)
{
    char text[ENTRY_TEXT_MAX + 1];

    return exposure_of(run, agent) == 0 &&
           expose(run, agent, seq, text_for_journal(via, text), NULL);
}

/* A sender that has been restarted since has no path to give. */
bool exposure_pass(struct run *run, struct edge edge, int64_t carried, int64_t seq)
{
    const struct exposure *sender = &run->exposures[edge.from];

    return carried != 0 && exposure_of(run, edge.to) == 0 &&
           expose(run, edge.to, seq, run_agent_name(run, edge.from),
                  sender->id == carried ? sender->path : NULL);
}

void exposure_clear(struct run *run, uint32_t agent)
{
    if (exposure_of(run, agent) == 0)
        return;
    cJSON_Delete(run->exposures[agent].path);
    run->exposures[agent] = (struct exposure){0};
    queue_erase(run_queue(run), key_of(run, agent));
}

void exposure_emit_path(struct buf *out, const char *key, const struct run *run, uint32_t agent)
{
    emit_canonical(out, key, run->exposures[agent].path);
}

void exposures_emit(struct buf *out, const char *key, const struct run *run)
{
    emit_open(out, key, '[');
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        const cJSON *path = run->exposures[agent].path;

        if (path != NULL)
            emit_canonical(out, NULL, cJSON_GetArrayItem(path, cJSON_GetArraySize(path) - 1));
    }
    emit_close(out, ']');
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return flow_rules_of(run) == NULL ||
           component_load_facts(run, store, FACT_EXPOSURE, load_exposure, fault);
}

static void free_state(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        cJSON_Delete(run->exposures[agent].path);
}

const struct component exposures_component = {
    .agent_size = sizeof(struct exposure),
    .load = load,
    .free = free_state,
};
