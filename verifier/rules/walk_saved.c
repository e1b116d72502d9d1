/* A walk as bytes: a `saved_walk`, a `saved_agent` for each agent, and then the edges. */
#include "verifier/rules/walk_state.h"

#include <string.h>

struct saved_walk {
    struct chain chain;
    int64_t graph_seq;
    struct run_facts facts;
};

struct saved_agent {
    struct agent_state state;
    struct citable cited[2]; /* A seq of 0 means that there is none. */
};

static struct citable find_citable(const struct walk *walk, const struct digest *digest)
{
    const struct citable *found = hashmap_find(&walk->citables, digest);

    return found != NULL ? *found : (struct citable){0};
}

void walk_save(const struct walk *walk, struct buf *out)
{
    const struct saved_walk own = {walk->chain, walk->graph_seq, walk->facts};

    buf_add(out, &own, sizeof own);
    for (size_t i = 0; i < walk->header->agents.count; i++) {
        const struct agent_state *state = &walk->states[i];
        const struct saved_agent agent = {
            *state, {find_citable(walk, &state->restart), find_citable(walk, &state->assessment)}};

        buf_add(out, &agent, sizeof agent);
    }
    if (walk->graph.count > 0)
        buf_add(out, walk->graph.edges, walk->graph.count * sizeof *walk->graph.edges);
}

static bool resume_graph(struct walk *walk, const char *saved, size_t len)
{
    struct graph *graph = &walk->graph;
    struct edge edge;

    for (; len >= sizeof edge; saved += sizeof edge, len -= sizeof edge) {
        memcpy(&edge, saved, sizeof edge);
        if (edge.from >= walk->header->agents.count || edge.to >= walk->header->agents.count ||
            (graph->count > 0 && !edge_before(graph->edges[graph->count - 1], edge)))
            return false;
        graph_add(graph, edge);
    }
    return len == 0 && !graph->failed;
}

bool walk_resume(struct walk *walk, const char *saved, size_t len)
{
    const size_t agents = walk->header->agents.count;
    struct saved_walk own;
    struct saved_agent agent;
    const size_t fixed = sizeof own + agents * sizeof agent;

    if (len < fixed || !hashmap_reserve(&walk->citables, agents * COUNT_OF(agent.cited)))
        return false;
    memcpy(&own, saved, sizeof own);
    walk->chain = own.chain;
    walk->graph_seq = own.graph_seq;
    walk->facts = own.facts;
    for (size_t i = 0; i < agents; i++) {
        memcpy(&agent, saved + sizeof own + i * sizeof agent, sizeof agent);
        walk->states[i] = agent.state;
        for (size_t j = 0; j < COUNT_OF(agent.cited); j++) {
            if (agent.cited[j].seq != 0)
                hashmap_put(&walk->citables, &agent.cited[j]);
        }
    }
    return own.chain.count > 0 && resume_graph(walk, saved + fixed, len - fixed);
}

/* The work is that of the recent items, however many old ones there are. */
static bool take_older(struct hashmap *recent, struct hashmap *older)
{
    const struct hashmap spent = *recent;

    if (!hashmap_put_all(older, recent))
        return false;
    *recent = *older;
    *older = spent;
    return true;
}

bool walk_complete(struct walk *walk, struct walk *whole)
{
    return take_older(&walk->citables, &whole->citables) && take_older(&walk->cuts, &whole->cuts) &&
           take_older(&walk->writes, &whole->writes);
}
