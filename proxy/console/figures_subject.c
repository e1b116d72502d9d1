#include "proxy/console/figures_subject.h"

#include "verifier/rules/history.h"

#include <stdlib.h>

/* What a decision did to one agent. */
struct loss {
    bool is_isolated; /* And it was not before. */
    bool is_certain;  /* It lost an edge to or from an agent that can still send. */
    size_t edges;
    uint32_t risk;
};

bool default_subject_begin(struct default_subject *subject, const struct header *header)
{
    default_subject_free(subject);
    subject->agents = header->agents.count;
    return subject->agents > COMPARED_AGENTS_MOST ||
           (subject->reach_of_all = reach_new(header, REACH_OF_ALL, 0)) != NULL;
}

static void add_edge(struct loss *loss, const struct loss *other_end)
{
    loss->is_certain |= !other_end->is_isolated;
    loss->edges++;
}

static bool is_likelier(const struct loss *a, const struct loss *b)
{
    if (a->is_certain || b->is_certain)
        return !b->is_certain;
    return a->edges != b->edges ? a->edges > b->edges : a->risk > b->risk;
}

/* A record does not say at whom a decision was aimed, and an agent whose only edges led to that one
 * is isolated with it. Such an agent has lost no edge to anyone else, which tells the two apart. */
static bool find_aim(struct default_subject *subject, const struct entry *entry,
                     const struct graph *before)
{
    struct loss *losses = calloc(subject->agents, sizeof *losses);

    if (losses == NULL)
        return false;
    for (size_t i = 0; i < entry->isolated_count; i++) {
        const uint32_t agent = entry->isolated[i];

        losses[agent].is_isolated = !graph_isolates(before, agent);
        losses[agent].risk = basis_is_detector(entry->basis) ? entry->risk_estimates[agent] : 0;
    }
    for (size_t i = 0; i < entry->removed.count; i++) {
        const struct edge edge = entry->removed.edges[i];

        add_edge(&losses[edge.from], &losses[edge.to]);
        add_edge(&losses[edge.to], &losses[edge.from]);
    }
    for (uint32_t agent = 0; agent < subject->agents; agent++) {
        if (losses[agent].is_isolated &&
            (!subject->was_isolated || is_likelier(&losses[agent], &losses[subject->agent]))) {
            subject->was_isolated = true;
            subject->agent = agent;
        }
    }
    free(losses);
    return true;
}

static bool isolates_anew(const struct entry *entry, const struct graph *before)
{
    for (size_t i = 0; entry->event == EVENT_DECISION && i < entry->isolated_count; i++) {
        if (!graph_isolates(before, entry->isolated[i]))
            return true;
    }
    return false;
}

bool default_subject_feed(struct default_subject *subject, const struct entry *entry,
                          const struct graph *before)
{
    if (subject->was_isolated)
        return true;
    if (isolates_anew(entry, before))
        return find_aim(subject, entry, before);
    return subject->reach_of_all == NULL || reach_feed(subject->reach_of_all, entry);
}

uint32_t default_subject_of(const struct default_subject *subject)
{
    return subject->was_isolated || subject->reach_of_all == NULL
               ? subject->agent
               : reach_widest(subject->reach_of_all);
}

void default_subject_free(struct default_subject *subject)
{
    reach_free(subject->reach_of_all);
    *subject = (struct default_subject){0};
}
