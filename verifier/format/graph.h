/* A communication graph: a set of directed edges between agents, who are known by index. */
#ifndef CORDON_VERIFIER_FORMAT_GRAPH_H
#define CORDON_VERIFIER_FORMAT_GRAPH_H

#include "verifier/base/base.h"

struct edge {
    uint32_t from;
    uint32_t to;
};

/* All zeros is an empty graph. Edges are sorted and unique, except between an out-of-order
 * graph_add and graph_sort. Like a buf, a graph keeps its error. */
struct graph {
    struct edge *edges;
    size_t count;
    size_t cap;
    bool failed; /* Memory ran out: the graph lacks edges. */
};

/* The order of a graph's edges: by `from`, then by `to`. */
bool edge_before(struct edge a, struct edge b);

void graph_add(struct graph *graph, struct edge edge);
void graph_add_all(struct graph *graph, const struct graph *more);
/* Sorts, and drops repeats. */
void graph_sort(struct graph *graph);
/* Adds to `out` each edge of `a` that `b` lacks. */
void graph_add_difference(struct graph *out, const struct graph *a, const struct graph *b);
void graph_free(struct graph *graph);

bool graph_has(const struct graph *graph, struct edge edge);
/* True when no edge leaves the agent. */
bool graph_isolates(const struct graph *graph, uint32_t agent);
bool graph_equal(const struct graph *a, const struct graph *b);
bool graph_is_complete(const struct graph *graph, size_t agents);

#endif
