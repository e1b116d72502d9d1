#include "proxy/run/fallback_cuts.h"

#include "journal/emit.h"
#include "proxy/run/component.h"

struct fallback_cuts {
    struct graph edges;
};

const struct graph *fallback_cuts_of(const struct run *run)
{
    return &run->fallback_cuts->edges;
}

void fallback_cuts_replace(struct run *run, struct graph *edges)
{
    struct graph *kept = &run->fallback_cuts->edges;
    struct buf value = {.failed = edges->failed};

    if (edges->failed || !graph_equal(kept, edges)) {
        emit_open(&value, NULL, '{');
        emit_edges(&value, "edges", edges, run_names(run));
        emit_close(&value, '}');
        queue_put(run_queue(run), (struct fact_key){.kind = FACT_FALLBACK_CUTS}, &value);
    }
    graph_free(kept);
    *kept = *edges;
    *edges = (struct graph){0};
}

static bool load_edges(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};

    (void)key;
    input_edge_list((struct input){&problem, PROBLEM_MALFORMED}, input_get(value, "edges"),
                    run_names(run), &run->fallback_cuts->edges);
    return problem.kind == PROBLEM_NONE;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_FALLBACK_CUTS, load_edges, fault);
}

/* An edge is no longer offered once one of its ends has left, or it is in force. */
static void inherit(struct run *next, struct run *old)
{
    const struct graph *edges = fallback_cuts_of(old);
    struct graph carried = {0};
    struct edge edge;

    for (size_t i = 0; i < edges->count; i++) {
        if (successor_agent(next, old, edges->edges[i].from, &edge.from) &&
            successor_agent(next, old, edges->edges[i].to, &edge.to) &&
            !graph_has(run_graph(next), edge))
            graph_add(&carried, edge);
    }
    graph_sort(&carried);
    fallback_cuts_replace(next, &carried);
}

static void free_state(struct run *run)
{
    graph_free(&run->fallback_cuts->edges);
}

const struct component fallback_cuts_component = {
    .size = sizeof(struct fallback_cuts),
    .load = load,
    .inherit = inherit,
    .free = free_state,
};
