/* A scene: a run's graph as of one entry, and how much had passed and been stopped by then on each
 * edge and at each tool. It does not grow with the journal, whatever names an agent invents. */
#ifndef CORDON_JOURNAL_SCENE_H
#define CORDON_JOURNAL_SCENE_H

#include "verifier/base/buf.h"
#include "verifier/base/hashmap.h"
#include "verifier/format/entry.h"

/* Whether the entry is of a message, tool call or retrieval that was refused or dropped. */
bool entry_was_stopped(const struct entry *entry);

struct outcomes {
    int64_t passed;
    int64_t stopped;
    int64_t last_stopped; /* A seq, if any was stopped. */
};

/* These numbers are stored. */
enum edge_state {
    EDGE_NEVER_OPEN, /* A message was sent over it all the same. */
    EDGE_OPEN,
    EDGE_CUT_BY_DECISION,
    EDGE_CUT_BY_FALLBACK,
};

struct scene_edge {
    struct edge edge;
    enum edge_state state;
    int64_t cut_at; /* A seq, if it is cut. */
    struct outcomes messages;
};

struct scene_tool {
    char *name;
    struct outcomes calls;
};

struct scene_agent {
    struct scene_tool *tools; /* In the order of their first calls. */
    size_t tool_count;
    size_t tool_bytes;
    struct outcomes retrievals;
    /* These two count what found no room for a row of its own. */
    struct outcomes other_tools;
    struct outcomes other_edges;
};

struct scene {
    int64_t entries; /* How many it has taken. */
    struct scene_agent *agents;
    size_t agent_count;
    struct buf edges;      /* An array of struct scene_edge. */
    struct hashmap places; /* Each edge's index in that array. */
    size_t never_open;     /* How many of them have that state. */
};

/* Each of these gives false or NULL when memory runs out. The scene can then only be freed. */

/* Makes the scene before entry 0. */
MUST_USE bool scene_init(struct scene *scene, size_t agents);
MUST_USE bool scene_take(struct scene *scene, const struct entry *entry);
/* Adds an edge that the scene lacks. The result is valid until the next is added. */
MUST_USE struct scene_edge *scene_add_edge(struct scene *scene, struct scene_edge edge);
MUST_USE struct scene_tool *scene_add_tool(struct scene_agent *agent, const char *name, size_t len);
void scene_free(struct scene *scene); /* Accepts a zeroed scene, and leaves one. */

static inline size_t scene_edge_count(const struct scene *scene)
{
    return scene->edges.len / sizeof(struct scene_edge);
}

static inline struct scene_edge *scene_edge_at(const struct scene *scene, size_t index)
{
    return (struct scene_edge *)(void *)scene->edges.data + index;
}

#endif
