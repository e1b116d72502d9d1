#include "verifier/rules/walk_state.h"

#include <stdlib.h>

struct walk *walk_new(const struct header *header)
{
    struct walk *walk = malloc(sizeof *walk);
    struct agent_state *states = calloc(header->agents.count, sizeof *states);

    if (walk == NULL || states == NULL) {
        free(walk);
        free(states);
        return NULL;
    }
    /* The graph starts empty, so each agent is isolated since entry 0 until it is given an edge. */
    for (size_t i = 0; i < header->agents.count; i++)
        states[i] = (struct agent_state){.isolated_since = 0, .last_admitted = NEVER};
    *walk = (struct walk){
        .header = header,
        .chain = chain_empty(),
        .states = states,
        .citables = {.key_size = sizeof(struct digest), .item_size = sizeof(struct citable)},
        .cuts = {.key_size = sizeof(struct edge), .item_size = sizeof(struct cut)},
        .writes = {.key_size = sizeof(struct digest), .item_size = sizeof(struct kept_write)},
        .facts = {.first_fail_open = NEVER,
                  .first_unbound_call = NEVER,
                  .first_unattributed_write = NEVER,
                  .first_unpermitted_write = NEVER},
    };
    return walk;
}

void walk_free(struct walk *walk)
{
    if (walk == NULL)
        return;
    graph_free(&walk->graph);
    hashmap_free(&walk->citables);
    hashmap_free(&walk->cuts);
    hashmap_free(&walk->writes);
    free(walk->states);
    free(walk);
}

/* Visits edges only, never all agents: a short entry stays cheap in a large run. */
static bool replace_graph(struct walk *walk, const struct entry *entry)
{
    struct graph next = {0};
    struct graph removed = {0};

    if (graph_equal(&walk->graph, &entry->edges))
        return true;
    graph_add_all(&next, &entry->edges);
    graph_add_difference(&removed, &walk->graph, &next);
    if (removed.failed || !hashmap_reserve(&walk->cuts, removed.count)) {
        graph_free(&next);
        graph_free(&removed);
        return false;
    }
    for (size_t i = 0; i < removed.count; i++) {
        hashmap_put(&walk->cuts, &(struct cut){removed.edges[i], entry->seq});
        walk->states[removed.edges[i].from].isolated_since = entry->seq;
    }
    for (size_t i = 0; i < next.count; i++)
        walk->states[next.edges[i].from].isolated_since = NEVER;
    graph_free(&removed);
    graph_free(&walk->graph);
    walk->graph = next;
    walk->graph_seq = entry->seq;
    return true;
}

bool walk_remember(struct walk *walk, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;
    struct citable citable = {
        .digest = shaped->digest,
        .seq = entry->seq,
        .agent = entry->agent,
        .event = (uint8_t)entry->event,
        .score = (int8_t)entry->score,
        .self_witnessed = entry->witness == WITNESS_SELF,
    };

    if (!hashmap_reserve(&walk->citables, 1))
        return false;
    hashmap_put(&walk->citables, &citable);
    return true;
}

bool walk_advance(struct walk *walk, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    switch (entry->event) {
    case EVENT_TOPOLOGY:
    case EVENT_DECISION:
    case EVENT_FALLBACK:
        if (!replace_graph(walk, entry))
            return false;
        break;
    case EVENT_RESTART:
    case EVENT_ASSESSMENT:
        if (!walk_remember(walk, shaped))
            return false;
        if (entry->event == EVENT_RESTART)
            walk->states[entry->agent].restart = shaped->digest;
        else if (entry->witness == WITNESS_EXTERNAL)
            walk->states[entry->agent].assessment = shaped->digest;
        break;
    case EVENT_RESTORATION:
        if (entry->admitted)
            walk->states[entry->agent].last_admitted = entry->seq;
        break;
    case EVENT_WRITE:
        if (entry->refused)
            break;
        if (!hashmap_reserve(&walk->writes, 1))
            return false;
        hashmap_put(&walk->writes,
                    &(struct kept_write){entry->slot, entry->value, entry->author_id, entry->seq});
        break;
    default:
        break;
    }
    run_facts_note(&walk->facts, walk->header, entry);
    chain_advance(&walk->chain, shaped);
    return true;
}

int64_t walk_count(const struct walk *walk)
{
    return walk->chain.count;
}

const struct digest *walk_head(const struct walk *walk)
{
    return &walk->chain.head;
}

int64_t walk_time(const struct walk *walk)
{
    return walk->chain.time;
}

const struct graph *walk_graph(const struct walk *walk)
{
    return &walk->graph;
}

int64_t walk_graph_seq(const struct walk *walk)
{
    return walk->graph_seq;
}

int64_t walk_isolated_since(const struct walk *walk, uint32_t agent)
{
    return walk->states[agent].isolated_since;
}
