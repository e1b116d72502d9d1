#include "proxy/defence/graph_change.h"

#include "proxy/run/fallback_cuts.h"
#include "proxy/run/isolation.h"
#include "proxy/run/members.h"
#include "proxy/run/restoration.h"

#include <stdlib.h>
#include <string.h>

enum {
    NO_AGENT = UINT32_MAX / 2
};

static bool is_named(const struct graph_change *change, uint32_t agent)
{
    return change->named != NULL && change->named[agent];
}

bool agent_is_admitted(const struct run *run, uint32_t agent)
{
    return !run_claims(run)[CLAIM_RESTORATION_GATED] ||
           restoration_evidence_of(run, agent)->admitted_at >
               walk_isolated_since(run->journal.walk, agent);
}

/* The agent whose isolation keeps this edge out of the new graph, or NO_AGENT. */
static uint32_t holder_of(const struct defence_event *event, struct edge edge)
{
    const struct graph_change *change = &event->change;
    const struct run *run = event->run;
    const struct isolation *from = isolation_of(run, edge.from);

    if (change->kind == CHANGE_RESTORE && !is_named(change, edge.from) &&
        run_isolates(run, edge.from) && !(from->collateral && agent_is_admitted(run, edge.from)))
        return edge.from;
    if (from->pinned && !is_named(change, edge.from))
        return edge.from;
    if (isolation_of(run, edge.to)->pinned_inbound && !is_named(change, edge.to) &&
        !member_is_principal(run, edge.from))
        return edge.to;
    return NO_AGENT;
}

/* Adds the candidates to the new graph, less those that are held back. */
static void admit_edges(struct defence_event *event, const struct graph *candidates)
{
    for (size_t i = 0; i < candidates->count; i++) {
        struct edge edge = candidates->edges[i];

        if (holder_of(event, edge) == NO_AGENT)
            graph_add(&event->entry.edges, edge);
        else if (event->change.kind == CHANGE_RESTORE)
            graph_add(&event->change.listed, edge);
    }
    event->entry.edges.failed |= candidates->failed;
}

static bool isolation_takes(const struct defence_event *event, struct edge edge)
{
    const struct graph_change *change = &event->change;

    return is_named(change, edge.from) || (change->inbound && is_named(change, edge.to) &&
                                           !member_is_principal(event->run, edge.from));
}

void graph_change_plan(struct defence_event *event)
{
    const struct graph *old = run_graph(event->run);
    struct entry *entry = &event->entry;
    struct graph asked = entry->edges;

    entry->edges = (struct graph){0};
    switch (event->change.kind) {
    case CHANGE_REPLACE:
        admit_edges(event, &asked);
        for (size_t i = 0; i < old->count; i++) {
            if (member_is_principal(event->run, old->edges[i].from))
                graph_add(&entry->edges, old->edges[i]);
        }
        break;
    case CHANGE_CUT:
        graph_add_difference(&entry->edges, old, &event->change.listed);
        break;
    case CHANGE_ISOLATE:
        for (size_t i = 0; i < old->count; i++) {
            if (!isolation_takes(event, old->edges[i]))
                graph_add(&entry->edges, old->edges[i]);
        }
        break;
    case CHANGE_RESTORE:
        graph_add_all(&entry->edges, old);
        for (uint32_t agent = 0; agent < run_names(event->run)->count; agent++) {
            if (is_named(&event->change, agent))
                admit_edges(event, &isolation_of(event->run, agent)->lost);
        }
        break;
    }
    graph_free(&asked);
    graph_sort(&entry->edges);
    graph_add_difference(&entry->removed, old, &entry->edges);
    graph_add_difference(&entry->added, &entry->edges, old);
    input_edges_fit(event->in, entry->edges.count);
    if (event->change.listed.failed)
        problem_no_memory(event->in.problem);
}

static bool newly_isolated(const struct defence_event *event, uint32_t agent)
{
    return walk_isolated_since(event->run->journal.walk, agent) == event->entry.seq;
}

static bool is_target(const struct defence_event *event, uint32_t agent)
{
    return event->change.kind == CHANGE_ISOLATE && is_named(&event->change, agent);
}

static void lose(struct run *run, uint32_t agent, struct edge edge, bool *changed)
{
    graph_add(&isolation_of(run, agent)->lost, edge);
    changed[agent] = true;
}

/* Returns whether the isolation has changed. */
static bool update_isolation(struct defence_event *event, uint32_t agent)
{
    struct isolation *isolation = isolation_of(event->run, agent);
    const struct graph_change *change = &event->change;
    bool restored = change->kind == CHANGE_RESTORE && is_named(change, agent);
    const struct isolation before = *isolation;

    if (restored || !run_isolates(event->run, agent)) {
        graph_free(&isolation->lost);
        *isolation = (struct isolation){.collateral = run_isolates(event->run, agent)};
    } else if (is_target(event, agent)) {
        isolation->collateral = false;
        isolation->pinned |= change->pin;
        isolation->pinned_inbound |= change->pin && change->inbound;
    } else if (newly_isolated(event, agent)) {
        isolation->collateral = change->kind == CHANGE_ISOLATE;
    } else if (change->kind == CHANGE_CUT) {
        struct graph kept = {0};

        graph_add_difference(&kept, &isolation->lost, &change->listed);
        graph_free(&isolation->lost);
        isolation->lost = kept;
    }
    return isolation->collateral != before.collateral || isolation->pinned != before.pinned ||
           isolation->pinned_inbound != before.pinned_inbound || isolation->lost.failed ||
           isolation->lost.count != before.lost.count;
}

/* Stores the receipt's default subject: the agent that a decision set out to isolate. */
static void name_subject(struct defence_event *event)
{
    struct run *run = event->run;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        const char *name = run_agent_name(run, agent);

        if (newly_isolated(event, agent) && !isolation_of(run, agent)->collateral) {
            queue_write(run_queue(run),
                        &(struct write){
                            .what = WRITE_FACT,
                            .fact = {{FACT_SUBJECT, NULL, event->entry.seq}, name, strlen(name)}});
            return;
        }
    }
}

/* Whether the decision says that this edge, which a fallback took, is to stay out. A whole new
 * graph says so of each edge that it lacks, unless all that it does is to give some back. */
static bool confirms_cut(const struct defence_event *event, struct edge edge)
{
    const struct entry *entry = &event->entry;

    if (entry->event != EVENT_DECISION || event->change.kind == CHANGE_RESTORE)
        return false;
    if (event->change.kind == CHANGE_REPLACE)
        return entry->removed.count > 0 || entry->added.count == 0;
    return event->change.kind == CHANGE_CUT ? graph_has(&event->change.listed, edge)
                                            : isolation_takes(event, edge);
}

static void follow_fallback_cuts(const struct defence_event *event)
{
    const struct graph *before = fallback_cuts_of(event->run);
    struct graph after = {0};

    for (size_t i = 0; i < before->count; i++) {
        if (!graph_has(&event->entry.edges, before->edges[i]) &&
            !confirms_cut(event, before->edges[i]))
            graph_add(&after, before->edges[i]);
    }
    if (event->entry.event == EVENT_FALLBACK) {
        graph_add_all(&after, &event->entry.removed);
        graph_sort(&after);
    }
    fallback_cuts_replace(event->run, &after);
}

void graph_change_apply(struct defence_event *event)
{
    const struct graph *removed = &event->entry.removed;
    const struct graph *held = &event->change.listed;
    struct run *run = event->run;
    bool *changed = calloc(run_names(run)->count, sizeof *changed);

    if (changed == NULL) {
        queue_break(run_queue(run));
        return;
    }
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        changed[agent] = update_isolation(event, agent);
    for (size_t i = 0; i < removed->count; i++) {
        const uint32_t ends[] = {removed->edges[i].from, removed->edges[i].to};

        for (size_t end = 0; end < COUNT_OF(ends); end++) {
            if (is_target(event, ends[end]) || newly_isolated(event, ends[end]))
                lose(run, ends[end], removed->edges[i], changed);
        }
    }
    /* An edge that was held back returns with the agent that held it. */
    for (size_t i = 0; event->change.kind == CHANGE_RESTORE && i < held->count; i++) {
        uint32_t holder = holder_of(event, held->edges[i]);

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
    follow_fallback_cuts(event);
    if (event->entry.event == EVENT_DECISION)
        name_subject(event);
}
