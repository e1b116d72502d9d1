/* The first graph of a run's successor, which keeps every isolation. */
#include "proxy/api/successor.h"

#include "proxy/base/edit.h"
#include "proxy/run/cuts.h"
#include "proxy/run/isolation.h"
#include "proxy/run/members.h"
#include "proxy/run/succession.h"

/* Each graph is between the successor's agents. */
struct graphs {
    struct graph in_force;
    struct graph waiting; /* What the old run's isolations would give back. */
    struct graph asked;
    struct graph cut; /* Those of `asked` that a defence has cut. */
};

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
    out->failed |= graph->failed;
}

/* Adds every edge that waits for a restore, and sorts the graph. */
static void add_waiting(struct graph *out, const struct run *run)
{
    const size_t before = out->count;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        graph_add_all(out, &isolation_of(run, agent)->lost);
        out->failed |= isolation_of(run, agent)->lost.failed;
    }
    if (out->count > before)
        graph_sort(out);
}

static void carry_isolations(struct successor *successor)
{
    const struct run *old = successor->old, *next = successor_run(successor);

    for (uint32_t kept = 0, agent; kept < run_names(next)->count; kept++) {
        struct isolation *isolation = isolation_of(next, kept);
        const char *name = run_agent_name(next, kept);

        if (successor_agent(old, next, kept, &agent)) {
            const struct isolation *before = isolation_of(old, agent);

            *isolation = *before;
            isolation->cut_off |=
                before->pinned_inbound || (before->lost.count > 0 && !before->collateral);
            isolation->lost = (struct graph){0};
            translate(&isolation->lost, next, old, &before->lost);
        } else if (left_the_team(old, name, "isolated") &&
                   successor_keeps(successor, member_is_store(next, kept) ? "tools" : "agents",
                                   name, NULL,
                                   "it was contained when it left, and only a restore frees it")) {
            *isolation =
                (struct isolation){.pinned = true, .pinned_inbound = true, .cut_off = true};
        }
    }
}

/* A restore must not give back an edge that the team is no longer meant to have. */
static void trim_isolations(const struct run *next, const struct graph *asked)
{
    for (uint32_t agent = 0; agent < run_names(next)->count; agent++) {
        struct graph *lost = &isolation_of(next, agent)->lost;
        size_t kept = 0;

        for (size_t i = 0; i < lost->count; i++) {
            if (graph_has(asked, lost->edges[i]))
                lost->edges[kept++] = lost->edges[i];
        }
        lost->count = kept;
    }
}

static bool is_isolated(const struct run *next, const struct run *old, uint32_t kept)
{
    uint32_t agent;

    return successor_agent(old, next, kept, &agent) ? run_isolates(old, agent)
                                                    : isolation_of(next, kept)->pinned;
}

static void admit(struct run *next, const struct run *old, struct edge edge, struct graph *out)
{
    const bool from = is_isolated(next, old, edge.from), to = isolation_of(next, edge.to)->cut_off;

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

/* The edges of the principal and the stores come on top. A rollover asks only for those that are in
 * force, or are given for the first time. */
static void read_asked(struct successor *successor, struct graphs *graphs)
{
    const struct input in = {successor->in.problem, PROBLEM_MALFORMED};
    const cJSON *edges = input_get(successor->body, "edges");
    const struct run *next = successor_run(successor);
    struct graph links = {0};

    if (edges != NULL)
        input_edges(in, edges, run_names(next), &graphs->asked);
    else
        graph_add_all(&graphs->asked, &graphs->in_force);
    members_add_links(next, &links);
    for (size_t i = 0; i < links.count; i++) {
        if (successor->whole || graph_has(&graphs->in_force, links.edges[i]) ||
            !was_linked(next, successor->old, links.edges[i]))
            graph_add(&graphs->asked, links.edges[i]);
    }
    graphs->asked.failed |= links.failed;
    graph_sort(&graphs->asked);
    input_edges_fit(in, graphs->asked.count);
    graph_free(&links);
}

static void choose_edges(struct successor *successor, struct graphs *graphs)
{
    struct graph *out = &successor->new_run.topology.edges;
    struct run *next = successor_run(successor);

    for (size_t i = 0; input_ok(successor->in) && i < graphs->asked.count; i++) {
        const struct edge edge = graphs->asked.edges[i];
        const bool in_force = graph_has(&graphs->in_force, edge);
        const bool waits = graph_has(&graphs->waiting, edge);
        const bool is_cut = !in_force && !waits && cuts_have(next, edge);

        if (is_cut)
            graph_add(&graphs->cut, edge);
        if (in_force)
            graph_add(out, edge);
        else if (!successor->whole || !(waits || is_cut))
            admit(next, successor->old, edge, out);
    }
    for (uint32_t agent = 0; agent < run_names(next)->count; agent++)
        graph_sort(&isolation_of(next, agent)->lost);
}

static void list_as_kept(struct successor *successor, const struct graph *edges, const char *why)
{
    const struct run *next = successor_run(successor);
    struct problem *problem = successor->in.problem;
    cJSON *list;

    if (edges->count == 0 || !successor_keeps(successor, NULL, NULL, "edges", why))
        return;
    list = edit_add(cJSON_GetArrayItem(successor->kept, cJSON_GetArraySize(successor->kept) - 1),
                    "edges", cJSON_CreateArray(), problem);
    for (size_t i = 0; i < edges->count; i++)
        edit_add(list, NULL,
                 cJSON_CreateStringArray(WORDS(run_agent_name(next, edges->edges[i].from),
                                               run_agent_name(next, edges->edges[i].to)),
                                         2),
                 problem);
}

static void report(struct successor *successor, const struct graphs *graphs,
                   const struct graph *waiting)
{
    const struct run *next = successor_run(successor);

    if (successor->whole) {
        list_as_kept(successor, &graphs->cut, "a defence has cut these, so they stay out");
        list_as_kept(successor, waiting, "these stay out until an isolated agent is restored");
    } else if (graphs->cut.count > 0) {
        new_run_warn(&successor->new_run,
                     "this undoes a cut: it gives back the edge from \"%s\" to \"%s\" (edges that "
                     "were cut and come back: %zu)",
                     run_agent_name(next, graphs->cut.edges[0].from),
                     run_agent_name(next, graphs->cut.edges[0].to), graphs->cut.count);
    }
}

/* Fills `added` and `removed`. */
static void compare(struct successor *successor, const struct graphs *graphs)
{
    struct graph before = {0}, after = {0};

    graph_add_all(&before, &graphs->in_force);
    graph_add_all(&before, &graphs->waiting);
    if (graphs->waiting.count > 0)
        graph_sort(&before);
    graph_add_all(&after, &successor->new_run.topology.edges);
    add_waiting(&after, successor_run(successor));
    graph_add_difference(&successor->added, &after, &before);
    graph_add_difference(&successor->removed, &before, &after);
    if (before.failed || after.failed || successor->added.failed || successor->removed.failed)
        problem_no_memory(successor->in.problem);
    graph_free(&before);
    graph_free(&after);
}

void successor_plan_graph(struct successor *successor)
{
    const struct run *old = successor->old;
    struct run *next = successor_run(successor);
    struct problem *problem = successor->in.problem;
    struct graphs graphs = {0};
    struct graph restorable = {0}, waiting = {0};
    struct graph *const all[] = {&graphs.in_force, &graphs.waiting, &graphs.asked,
                                 &graphs.cut,      &restorable,     &waiting};

    add_waiting(&restorable, old);
    translate(&graphs.in_force, next, old, run_graph(old));
    translate(&graphs.waiting, next, old, &restorable);
    carry_isolations(successor);
    cuts_carry(next, old, &restorable, problem);
    read_asked(successor, &graphs);
    if (successor->whole)
        trim_isolations(next, &graphs.asked);
    choose_edges(successor, &graphs);
    add_waiting(&waiting, next);
    cuts_add(next, &waiting, problem);
    report(successor, &graphs, &waiting);
    compare(successor, &graphs);
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        if (all[i]->failed || successor->new_run.topology.edges.failed)
            problem_no_memory(problem);
        graph_free(all[i]);
    }
}
