#include "proxy/run/cuts.h"

#include "journal/emit.h"
#include "proxy/base/edit.h"
#include "proxy/run/succession.h"

struct cuts {
    struct graph had; /* What has been in force in this run, or was cut when it began. */
    cJSON *absent;    /* As FACT_CUTS, for the names that are not in this run. NULL for none. */
    /* By agent: it comes from a rollover that stored no cuts. Any edge that is missing between two
     * such agents may have been cut, and counts as that. */
    bool unrecorded[];
};

bool cuts_have(const struct run *run, struct edge edge)
{
    const struct cuts *cuts = run->cuts;

    return (graph_has(&cuts->had, edge) ||
            (cuts->unrecorded[edge.from] && cuts->unrecorded[edge.to])) &&
           !graph_has(run_graph(run), edge);
}

bool cuts_concern(const struct run *run, uint32_t member)
{
    const struct graph *had = &run->cuts->had;

    for (size_t i = 0; i < had->count; i++) {
        if ((had->edges[i].from == member || had->edges[i].to == member) &&
            !graph_has(run_graph(run), had->edges[i]))
            return true;
    }
    return false;
}

bool cuts_exist(const struct run *run)
{
    bool any = run->cuts->had.count > run_graph(run)->count || run->cuts->absent != NULL;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        any |= run->cuts->unrecorded[agent];
    return any;
}

/* Takes over the item. */
static void add_absent(struct cuts *cuts, const char *list, cJSON *item, struct problem *problem)
{
    if (cuts->absent == NULL)
        cuts->absent = cJSON_CreateObject();
    if (edit_get(cuts->absent, list) == NULL)
        edit_add(cuts->absent, list, cJSON_CreateArray(), problem);
    edit_add(edit_get(cuts->absent, list), NULL, item, problem);
}

static void take_edge(struct run *run, const char *from, const char *to, struct problem *problem)
{
    struct edge edge;

    if (from == NULL || to == NULL)
        problem_set(problem, PROBLEM_MALFORMED, "a stored cut is no pair of names");
    else if (names_find(run_names(run), from, &edge.from) &&
             names_find(run_names(run), to, &edge.to))
        graph_add(&run->cuts->had, edge);
    else
        add_absent(run->cuts, "edges", cJSON_CreateStringArray(WORDS(from, to), 2), problem);
}

static void take_unrecorded(struct run *run, const char *name, struct problem *problem)
{
    uint32_t agent;

    if (name == NULL)
        problem_set(problem, PROBLEM_MALFORMED, "a stored name is no text");
    else if (names_find(run_names(run), name, &agent))
        run->cuts->unrecorded[agent] = true;
    else
        add_absent(run->cuts, "unrecorded", cJSON_CreateString(name), problem);
}

/* Adds what a value like FACT_CUTS holds. */
static void take_named(struct run *run, const cJSON *value, struct problem *problem)
{
    const cJSON *edges = input_get(value, "edges"), *names = input_get(value, "unrecorded"), *item;

    cJSON_ArrayForEach (item, edges)
        take_edge(run, cJSON_GetStringValue(cJSON_GetArrayItem(item, 0)),
                  cJSON_GetStringValue(cJSON_GetArrayItem(item, 1)), problem);
    cJSON_ArrayForEach (item, names)
        take_unrecorded(run, cJSON_GetStringValue(item), problem);
    graph_sort(&run->cuts->had);
    if (run->cuts->had.failed)
        problem_no_memory(problem);
}

void cuts_carry(struct run *next, const struct run *old, const struct graph *restorable,
                struct problem *problem)
{
    struct graph cut = {0};

    graph_add_difference(&cut, &old->cuts->had, run_graph(old));
    for (size_t i = 0; i < cut.count; i++) {
        if (!graph_has(restorable, cut.edges[i]))
            take_edge(next, run_agent_name(old, cut.edges[i].from),
                      run_agent_name(old, cut.edges[i].to), problem);
    }
    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        if (old->cuts->unrecorded[agent])
            take_unrecorded(next, run_agent_name(old, agent), problem);
    }
    take_named(next, old->cuts->absent, problem);
    if (cut.failed || old->cuts->had.failed)
        problem_no_memory(problem);
    graph_free(&cut);
}

void cuts_add(struct run *run, const struct graph *edges, struct problem *problem)
{
    struct graph *had = &run->cuts->had, more = {0};

    graph_add_difference(&more, edges, had);
    graph_add_all(had, &more);
    if (more.count > 0 && had->count > more.count)
        graph_sort(had);
    if ((had->failed |= more.failed))
        problem_no_memory(problem);
    graph_free(&more);
}

static bool observe(struct run *run, const struct shaped_entry *shaped)
{
    const enum event event = shaped->entry.event;

    if (event == EVENT_TOPOLOGY || event == EVENT_DECISION || event == EVENT_FALLBACK)
        cuts_add(run, run_graph(run), &(struct problem){0});
    return !run->cuts->had.failed;
}

static void keep(struct run *run, struct keeper *keeper)
{
    struct graph *had = &run->cuts->had;
    size_t count = had->count;

    keep_bytes(keeper, &count, sizeof count);
    while (had->count < count && !had->failed)
        graph_add(had, (struct edge){0});
    if (had->count > 0)
        keep_bytes(keeper, had->edges, had->count * sizeof *had->edges);
}

static bool load_cuts(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};

    (void)key;
    memset(run->cuts->unrecorded, false, run_names(run)->count);
    take_named(run, value, &problem);
    return problem.kind == PROBLEM_NONE;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    memset(run->cuts->unrecorded, run_has_predecessor(run), run_names(run)->count);
    return component_load_facts(run, store, FACT_CUTS, load_cuts, fault);
}

static void emit_absent(struct buf *out, const struct cuts *cuts, const char *list)
{
    const cJSON *items = input_get(cuts->absent, list), *item;

    cJSON_ArrayForEach (item, items)
        emit_canonical(out, NULL, item);
}

/* The cuts of `next` were worked out together with its first graph. */
static void inherit(struct run *next, struct run *old)
{
    struct graph cut = {0};
    struct buf value = {0};

    (void)old;
    graph_add_difference(&cut, &next->cuts->had, run_graph(next));
    emit_open(&value, NULL, '{');
    emit_open(&value, "edges", '[');
    for (size_t i = 0; i < cut.count; i++) {
        emit_open(&value, NULL, '[');
        emit_string(&value, NULL, run_agent_name(next, cut.edges[i].from));
        emit_string(&value, NULL, run_agent_name(next, cut.edges[i].to));
        emit_close(&value, ']');
    }
    emit_absent(&value, next->cuts, "edges");
    emit_close(&value, ']');
    emit_open(&value, "unrecorded", '[');
    for (uint32_t agent = 0; agent < run_names(next)->count; agent++) {
        if (next->cuts->unrecorded[agent])
            emit_string(&value, NULL, run_agent_name(next, agent));
    }
    emit_absent(&value, next->cuts, "unrecorded");
    emit_close(&value, ']');
    emit_close(&value, '}');
    value.failed |= cut.failed;
    queue_put(run_queue(next), (struct fact_key){.kind = FACT_CUTS}, &value);
    graph_free(&cut);
}

static void free_state(struct run *run)
{
    graph_free(&run->cuts->had);
    cJSON_Delete(run->cuts->absent);
}

const struct component cuts_component = {
    .size = sizeof(struct cuts),
    .agent_size = sizeof(bool),
    .load = load,
    .observe = observe,
    .keep = keep,
    .inherit = inherit,
    .free = free_state,
};
