#include "proxy/run/isolation.h"

#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/run/component.h"

struct agent_isolation {
    struct isolation isolation;
};

struct isolation *isolation_of(const struct run *run, uint32_t agent)
{
    return &run->isolations[agent].isolation;
}

void isolation_save(struct run *run, uint32_t agent)
{
    const struct isolation *isolation = isolation_of(run, agent);
    struct buf value = {0};

    emit_open(&value, NULL, '{');
    emit_bool(&value, "collateral", isolation->collateral);
    emit_bool(&value, "cutOff", isolation->cut_off);
    emit_bool(&value, "pinned", isolation->pinned);
    emit_bool(&value, "pinnedInbound", isolation->pinned_inbound);
    emit_edges(&value, "lost", &isolation->lost, run_names(run));
    emit_close(&value, '}');
    queue_put(run_queue(run), (struct fact_key){FACT_ISOLATION, run_agent_name(run, agent), 0},
              &value);
}

static bool load_isolation(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};
    struct isolation *isolation;
    uint32_t agent;

    if (!names_find(run_names(run), key->name, &agent))
        return false;
    isolation = isolation_of(run, agent);
    isolation->collateral = stored_flag(value, "collateral");
    isolation->cut_off = stored_flag(value, "cutOff");
    isolation->pinned = stored_flag(value, "pinned");
    isolation->pinned_inbound = stored_flag(value, "pinnedInbound");
    input_edge_list((struct input){&problem, PROBLEM_MALFORMED}, input_get(value, "lost"),
                    run_names(run), &isolation->lost);
    return problem.kind == PROBLEM_NONE;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_ISOLATION, load_isolation, fault);
}

/* The isolations of `next` were worked out together with its first graph. */
static void inherit(struct run *next, struct run *old)
{
    (void)old;
    for (uint32_t agent = 0; agent < run_names(next)->count; agent++) {
        if (run_isolates(next, agent))
            isolation_save(next, agent);
    }
}

static void free_state(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        graph_free(&isolation_of(run, agent)->lost);
}

const struct component isolations_component = {
    .agent_size = sizeof(struct agent_isolation),
    .load = load,
    .inherit = inherit,
    .free = free_state,
};
