#include "journal/scene.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Each agent has its own room for tools, so one that invents names hides no other's calls. */
    MOST_TOOLS = 128,
    TEAM_TOOL_BYTES = 256 * 1024,
    LEAST_TOOL_BYTES = 512,
    TOOL_ROW_BYTES = 8, /* What a tool is charged beside its name. */
    MOST_NEVER_OPEN = 4096,
};

struct place {
    struct edge edge;
    size_t index;
};

bool scene_init(struct scene *scene, size_t agents)
{
    *scene = (struct scene){
        .agents = calloc(agents, sizeof *scene->agents),
        .places = {.key_size = sizeof(struct edge), .item_size = sizeof(struct place)},
    };
    scene->agent_count = scene->agents != NULL ? agents : 0;
    return scene->agents != NULL;
}

void scene_free(struct scene *scene)
{
    for (struct scene_agent *agent = scene->agents; scene->agent_count-- > 0; agent++) {
        while (agent->tool_count > 0)
            free(agent->tools[--agent->tool_count].name);
        free(agent->tools);
    }
    free(scene->agents);
    buf_free(&scene->edges);
    hashmap_free(&scene->places);
    *scene = (struct scene){0};
}

static struct scene_edge *find_edge(const struct scene *scene, struct edge edge)
{
    const struct place *place = hashmap_find(&scene->places, &edge);

    return place != NULL ? scene_edge_at(scene, place->index) : NULL;
}

struct scene_edge *scene_add_edge(struct scene *scene, struct scene_edge edge)
{
    const struct place place = {edge.edge, scene_edge_count(scene)};

    buf_add(&scene->edges, &edge, sizeof edge);
    if (scene->edges.failed || !hashmap_reserve(&scene->places, 1))
        return NULL;
    hashmap_put(&scene->places, &place);
    scene->never_open += edge.state == EDGE_NEVER_OPEN;
    return scene_edge_at(scene, place.index);
}

struct scene_tool *scene_add_tool(struct scene_agent *agent, const char *name, size_t len)
{
    struct scene_tool *tools = reallocarray(agent->tools, agent->tool_count + 1, sizeof *tools);
    char *copy;

    if (tools == NULL)
        return NULL;
    agent->tools = tools;
    if ((copy = strndup(name, len)) == NULL)
        return NULL;
    tools[agent->tool_count] = (struct scene_tool){.name = copy};
    agent->tool_bytes += len + TOOL_ROW_BYTES;
    return &tools[agent->tool_count++];
}

bool entry_was_stopped(const struct entry *entry)
{
    return entry->event == EVENT_REFUSAL || (entry->event == EVENT_DELIVERY && entry->dropped) ||
           (entry->event == EVENT_TOOL_CALL && entry->refused) ||
           (entry->event == EVENT_RETRIEVAL && !entry->admitted);
}

static bool count(struct outcomes *outcomes, const struct entry *entry)
{
    const bool stopped = entry_was_stopped(entry);

    ++*(stopped ? &outcomes->stopped : &outcomes->passed);
    if (stopped)
        outcomes->last_stopped = entry->seq;
    return true;
}

static bool take_graph(struct scene *scene, const struct entry *entry)
{
    for (size_t i = 0; i < scene_edge_count(scene); i++) {
        struct scene_edge *edge = scene_edge_at(scene, i);

        if (edge->state == EDGE_OPEN && !graph_has(&entry->edges, edge->edge)) {
            edge->state =
                entry->event == EVENT_FALLBACK ? EDGE_CUT_BY_FALLBACK : EDGE_CUT_BY_DECISION;
            edge->cut_at = entry->seq;
        }
    }
    for (size_t i = 0; i < entry->edges.count; i++) {
        const struct scene_edge fresh = {.edge = entry->edges.edges[i], .state = EDGE_OPEN};
        struct scene_edge *edge = find_edge(scene, fresh.edge);

        if (edge == NULL && (edge = scene_add_edge(scene, fresh)) == NULL)
            return false;
        scene->never_open -= edge->state == EDGE_NEVER_OPEN;
        edge->state = EDGE_OPEN;
    }
    return true;
}

static bool take_message(struct scene *scene, const struct entry *entry)
{
    const struct scene_edge fresh = {.edge = {entry->sender, entry->receiver}};
    struct scene_edge *edge = find_edge(scene, fresh.edge);

    if (edge == NULL && scene->never_open >= MOST_NEVER_OPEN)
        return count(&scene->agents[entry->sender].other_edges, entry);
    return (edge != NULL || (edge = scene_add_edge(scene, fresh)) != NULL) &&
           count(&edge->messages, entry);
}

static bool has_room(const struct scene *scene, const struct scene_agent *agent, size_t len)
{
    const size_t bytes = agent->tool_bytes + len + TOOL_ROW_BYTES;

    return agent->tool_count < MOST_TOOLS &&
           (bytes <= LEAST_TOOL_BYTES || bytes <= TEAM_TOOL_BYTES / scene->agent_count);
}

static bool take_tool_call(struct scene *scene, const struct entry *entry)
{
    struct scene_agent *agent = &scene->agents[entry->agent];
    struct scene_tool *tool;

    for (size_t i = 0; i < agent->tool_count; i++) {
        if (strcmp(agent->tools[i].name, entry->tool) == 0)
            return count(&agent->tools[i].calls, entry);
    }
    if (!has_room(scene, agent, strlen(entry->tool)))
        return count(&agent->other_tools, entry);
    return (tool = scene_add_tool(agent, entry->tool, strlen(entry->tool))) != NULL &&
           count(&tool->calls, entry);
}

bool scene_take(struct scene *scene, const struct entry *entry)
{
    scene->entries = entry->seq + 1;
    switch (entry->event) {
    case EVENT_TOPOLOGY:
    case EVENT_DECISION:
    case EVENT_FALLBACK:
        return take_graph(scene, entry);
    case EVENT_DELIVERY:
    case EVENT_REFUSAL:
        return take_message(scene, entry);
    case EVENT_TOOL_CALL:
        return take_tool_call(scene, entry);
    case EVENT_RETRIEVAL:
        return count(&scene->agents[entry->agent].retrievals, entry);
    default:
        return true;
    }
}
