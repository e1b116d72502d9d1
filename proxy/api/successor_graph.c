#include "proxy/api/successor_graph.h"

#include "proxy/run/isolation.h"
#include "proxy/run/members.h"
#include "proxy/run/succession.h"

/* Adds the edges between the agents that stay. Names are sorted, so the order holds. */
static void translate(struct graph *out, const struct run *next, const struct run *old,
                      const struct graph *graph)
{
    struct edge edge;

    for (size_t i = 0; i < graph->count; i++) {
        if (successor_agent(next, old, graph->edges[i].from, &edge.from) &&
            successor_agent(next, old, graph->edges[i].to, &edge.to))
            graph_add(out, edge);
    }
}

static bool was_isolated(const struct run *next, const struct run *old, uint32_t kept)
{
    uint32_t agent;

    return successor_agent(old, next, kept, &agent) && run_isolates(old, agent);
}

/* Whether the agent was isolated on purpose. That leaves out one that never had an outgoing edge,
 * and one that lost its last to another's isolation. */
static bool was_cut_off(const struct run *next, const struct run *old, uint32_t kept)
{
    uint32_t agent;
    const struct isolation *isolation =
        successor_agent(old, next, kept, &agent) ? isolation_of(old, agent) : NULL;

    return isolation != NULL &&
           (isolation->pinned_inbound || (isolation->lost.count > 0 && !isolation->collateral));
}

static void admit(struct run *next, const struct run *old, struct edge edge, struct graph *out)
{
    const bool from = was_isolated(next, old, edge.from), to = was_cut_off(next, old, edge.to);

    if (from)
        graph_add(&isolation_of(next, edge.from)->lost, edge);
    if (to)
        graph_add(&isolation_of(next, edge.to)->lost, edge);
    if (!from && !to)
        graph_add(out, edge);
    else if (!from) /* The flag counts only if the sender is left with no edge. */
        isolation_of(next, edge.from)->collateral = true;
}

static bool was_linked(const struct run *next, const struct run *old, struct edge edge)
{
    return successor_agent(old, next, edge.from, &edge.from) &&
           successor_agent(old, next, edge.to, &edge.to) && members_are_linked(old, edge);
}

/* Adds those edges of the principal and the stores that are in force, or are given for the first
 * time. */
static void add_links(struct graph *asked, const struct run *next, const struct run *old,
                      const struct graph *in_force)
{
    struct graph links = {0};

    members_add_links(next, &links);
    for (size_t i = 0; i < links.count; i++) {
        if (graph_has(in_force, links.edges[i]) || !was_linked(next, old, links.edges[i]))
            graph_add(asked, links.edges[i]);
    }
    asked->failed |= links.failed;
    graph_sort(asked);
    graph_free(&links);
}

void successor_graph_plan(struct run *next, const struct run *old, struct input in,
                          const cJSON *edges, struct graph *out)
{
    struct graph in_force = {0}, asked = {0};
    uint32_t kept;

    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        const struct isolation *isolation = isolation_of(old, agent);

        if (!successor_agent(next, old, agent, &kept))
            continue;
        *isolation_of(next, kept) = *isolation;
        isolation_of(next, kept)->lost = (struct graph){0};
        translate(&isolation_of(next, kept)->lost, next, old, &isolation->lost);
    }
    translate(&in_force, next, old, run_graph(old));
    if (edges != NULL)
        input_edges(in, edges, run_names(next), &asked);
    else
        graph_add_all(&asked, &in_force);
    add_links(&asked, next, old, &in_force);
    input_edges_fit(in, asked.count);
    for (size_t i = 0; input_ok(in) && i < asked.count; i++) {
        if (graph_has(&in_force, asked.edges[i]))
            graph_add(out, asked.edges[i]);
        else
            admit(next, old, asked.edges[i], out);
    }
    for (kept = 0; kept < run_names(next)->count; kept++) {
        graph_sort(&isolation_of(next, kept)->lost);
        out->failed |= isolation_of(next, kept)->lost.failed;
    }
    if (in_force.failed || asked.failed || out->failed)
        problem_no_memory(in.problem);
    graph_free(&in_force);
    graph_free(&asked);
}
