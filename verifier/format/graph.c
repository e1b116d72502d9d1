#include "verifier/format/graph.h"

#include <stdlib.h>
#include <string.h>

bool edge_before(struct edge a, struct edge b)
{
    return a.from != b.from ? a.from < b.from : a.to < b.to;
}

static int edge_compare(const void *a, const void *b)
{
    const struct edge *first = a;
    const struct edge *second = b;

    return (int)edge_before(*second, *first) - (int)edge_before(*first, *second);
}

void graph_add(struct graph *graph, struct edge edge)
{
    if (graph->count == graph->cap) {
        size_t cap = graph->cap * 2 + 16;
        struct edge *edges = reallocarray(graph->edges, cap, sizeof *edges);
        if (edges == NULL) {
            graph->failed = true;
            return;
        }
        graph->edges = edges;
        graph->cap = cap;
    }
    graph->edges[graph->count++] = edge;
}

void graph_add_all(struct graph *graph, const struct graph *more)
{
    graph_add_difference(graph, more, &(struct graph){0});
}

void graph_sort(struct graph *graph)
{
    size_t kept = 1;

    if (graph->count == 0)
        return;
    qsort(graph->edges, graph->count, sizeof *graph->edges, edge_compare);
    for (size_t i = 1; i < graph->count; i++) {
        if (edge_before(graph->edges[kept - 1], graph->edges[i]))
            graph->edges[kept++] = graph->edges[i];
    }
    graph->count = kept;
}

void graph_add_difference(struct graph *out, const struct graph *a, const struct graph *b)
{
    size_t count = a->count;

    out->failed |= a->failed || b->failed;
    for (size_t i = 0; i < count; i++) {
        if (!graph_has(b, a->edges[i]))
            graph_add(out, a->edges[i]);
    }
}

void graph_free(struct graph *graph)
{
    free(graph->edges);
    *graph = (struct graph){0};
}

/* The first edge that is not before `edge`, or NULL. */
static const struct edge *first_from(const struct graph *graph, struct edge edge)
{
    size_t low = 0;
    size_t high = graph->count;

    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (edge_before(graph->edges[middle], edge))
            low = middle + 1;
        else
            high = middle;
    }
    return low < graph->count ? &graph->edges[low] : NULL;
}

bool graph_has(const struct graph *graph, struct edge edge)
{
    const struct edge *found = first_from(graph, edge);

    return found != NULL && found->from == edge.from && found->to == edge.to;
}

bool graph_isolates(const struct graph *graph, uint32_t agent)
{
    const struct edge *found = first_from(graph, (struct edge){.from = agent});

    return found == NULL || found->from != agent;
}

bool graph_equal(const struct graph *a, const struct graph *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->edges, b->edges, a->count * sizeof *a->edges) == 0);
}

bool graph_is_complete(const struct graph *graph, size_t agents)
{
    return graph->count == agents * (agents - 1);
}
