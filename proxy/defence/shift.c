#include "proxy/defence/shift.h"

#include "proxy/run/isolation.h"
#include "proxy/run/restoration.h"

#include <stdlib.h>
#include <string.h>

enum {
    NO_AGENT = UINT32_MAX / 2
};

static bool is_named(const struct shift *shift, uint32_t agent)
{
    return shift->named != NULL && shift->named[agent];
}

bool shift_admits(const struct run *run, uint32_t agent)
{
    return !run_claims(run)[CLAIM_RESTORATION_GATED] ||
           restoration_evidence_of(run, agent)->admitted_at >
               walk_isolated_since(run->journal.walk, agent);
}

/* The agent whose isolation keeps this edge out of the new graph, or NO_AGENT. */
static uint32_t holder_of(const struct draft *draft, struct edge edge)
{
    const struct shift *shift = &draft->shift;
    const struct run *run = draft->run;
    const struct isolation *from = isolation_of(run, edge.from);

    if (shift->kind == SHIFT_RESTORE && !is_named(shift, edge.from) &&
        run_isolates(run, edge.from) && !(from->collateral && shift_admits(run, edge.from)))
        return edge.from;
    if (from->pinned && !is_named(shift, edge.from))
        return edge.from;
    if (isolation_of(run, edge.to)->pinned_inbound && !is_named(shift, edge.to))
        return edge.to;
    return NO_AGENT;
}

/* Adds the candidates to the new graph, less those that are held back. */
static void admit_edges(struct draft *draft, const struct graph *candidates)
{
    for (size_t i = 0; i < candidates->count; i++) {
        struct edge edge = candidates->edges[i];

        if (holder_of(draft, edge) == NO_AGENT)
            graph_add(&draft->entry.edges, edge);
        else if (draft->shift.kind == SHIFT_RESTORE)
            graph_add(&draft->shift.listed, edge);
    }
    draft->entry.edges.failed |= candidates->failed;
}

static bool isolation_takes(const struct shift *shift, struct edge edge)
{
    return is_named(shift, edge.from) || (shift->inbound && is_named(shift, edge.to));
}

void shift_plan(struct draft *draft)
{
    const struct graph *old = run_graph(draft->run);
    struct entry *entry = &draft->entry;
    struct graph asked = entry->edges;

    entry->edges = (struct graph){0};
    switch (draft->shift.kind) {
    case SHIFT_REPLACE:
        admit_edges(draft, &asked);
        break;
    case SHIFT_CUT:
        graph_add_difference(&entry->edges, old, &draft->shift.listed);
        break;
    case SHIFT_ISOLATE:
        for (size_t i = 0; i < old->count; i++) {
            if (!isolation_takes(&draft->shift, old->edges[i]))
                graph_add(&entry->edges, old->edges[i]);
        }
        break;
    case SHIFT_RESTORE:
        graph_add_all(&entry->edges, old);
        for (uint32_t agent = 0; agent < run_names(draft->run)->count; agent++) {
            if (is_named(&draft->shift, agent))
                admit_edges(draft, &isolation_of(draft->run, agent)->lost);
        }
        break;
    }
    graph_free(&asked);
    graph_sort(&entry->edges);
    graph_add_difference(&entry->removed, old, &entry->edges);
    graph_add_difference(&entry->added, &entry->edges, old);
    input_edges_fit(draft->in, entry->edges.count);
    if (draft->shift.listed.failed)
        problem_no_memory(draft->in.problem);
}

static bool newly_isolated(const struct draft *draft, uint32_t agent)
{
    return walk_isolated_since(draft->run->journal.walk, agent) == draft->entry.seq;
}

static bool is_target(const struct draft *draft, uint32_t agent)
{
    return draft->shift.kind == SHIFT_ISOLATE && is_named(&draft->shift, agent);
}

static void lose(struct run *run, uint32_t agent, struct edge edge, bool *changed)
{
    graph_add(&isolation_of(run, agent)->lost, edge);
    changed[agent] = true;
}

/* Returns whether the standing has changed. */
static bool restate(struct draft *draft, uint32_t agent)
{
    struct isolation *isolation = isolation_of(draft->run, agent);
    const struct shift *shift = &draft->shift;
    bool restored = shift->kind == SHIFT_RESTORE && is_named(shift, agent);
    const struct isolation before = *isolation;

    if (restored || !run_isolates(draft->run, agent)) {
        graph_free(&isolation->lost);
        *isolation = (struct isolation){.collateral = run_isolates(draft->run, agent)};
    } else if (is_target(draft, agent)) {
        isolation->collateral = false;
        isolation->pinned |= shift->pin;
        isolation->pinned_inbound |= shift->pin && shift->inbound;
    } else if (newly_isolated(draft, agent)) {
        isolation->collateral = shift->kind == SHIFT_ISOLATE;
    } else if (shift->kind == SHIFT_CUT) {
        struct graph kept = {0};

        graph_add_difference(&kept, &isolation->lost, &shift->listed);
        graph_free(&isolation->lost);
        isolation->lost = kept;
    }
    return isolation->collateral != before.collateral || isolation->pinned != before.pinned ||
           isolation->pinned_inbound != before.pinned_inbound || isolation->lost.failed ||
           isolation->lost.count != before.lost.count;
}

/* The receipt's default subject: the agent that a decision set out to isolate. */
static void name_subject(struct draft *draft)
{
    struct run *run = draft->run;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        const char *name = run_agent_name(run, agent);

        if (newly_isolated(draft, agent) && !isolation_of(run, agent)->collateral) {
            queue_write(run_queue(run),
                        &(struct write){
                            .what = WRITE_FACT,
                            .fact = {{FACT_SUBJECT, NULL, draft->entry.seq}, name, strlen(name)}});
            return;
        }
    }
}

void shift_settle(struct draft *draft)
{
    const struct graph *removed = &draft->entry.removed;
    const struct graph *held = &draft->shift.listed;
    struct run *run = draft->run;
    bool *changed = calloc(run_names(run)->count, sizeof *changed);

    if (changed == NULL) {
        queue_break(run_queue(run));
        return;
    }
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        changed[agent] = restate(draft, agent);
    for (size_t i = 0; i < removed->count; i++) {
        const uint32_t ends[] = {removed->edges[i].from, removed->edges[i].to};

        for (size_t end = 0; end < COUNT_OF(ends); end++) {
            if (is_target(draft, ends[end]) || newly_isolated(draft, ends[end]))
                lose(run, ends[end], removed->edges[i], changed);
        }
    }
    /* An edge that was held back returns with the agent that held it. */
    for (size_t i = 0; draft->shift.kind == SHIFT_RESTORE && i < held->count; i++) {
        uint32_t holder = holder_of(draft, held->edges[i]);

        if (holder != NO_AGENT)
            lose(run, holder, held->edges[i], changed);
    }
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        if (changed[agent]) {
            graph_sort(&isolation_of(run, agent)->lost);
            isolation_save(run, agent);
        }
    }
    free(changed);
    if (draft->entry.event == EVENT_DECISION)
        name_subject(draft);
}
