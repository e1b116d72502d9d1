#include "proxy/run/upstreams.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/intent/mapping.h"
#include "proxy/run/component.h"
#include "proxy/run/notes.h"
#include "proxy/run/oauth.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_INSPECTION_MS = 30000,
    DEFAULT_EVALUATION_MS = 500,
};

struct upstreams {
    struct tool_server *tools; /* Sorted by name. */
    size_t tool_count;
    cJSON *asked_actions;
    struct upstream inspector;
    bool inspects_tools;
    struct upstream evaluator;
    bool prepared; /* The first access tokens have been asked for. */
    struct upstream agents[];
};

const struct upstream *upstream_of_agent(const struct run *run, uint32_t agent)
{
    return &run->upstreams->agents[agent];
}

const struct upstream *upstream_of_inspector(const struct run *run)
{
    return &run->upstreams->inspector;
}

bool inspector_sees_tools(const struct run *run)
{
    return run->upstreams->inspects_tools;
}

const struct upstream *upstream_of_evaluator(const struct run *run)
{
    return &run->upstreams->evaluator;
}

struct tool_server *upstreams_tool(const struct run *run, const char *name, struct problem *problem)
{
    struct tool_server *tool = bsearch(&name, run->upstreams->tools, run->upstreams->tool_count,
                                       sizeof *run->upstreams->tools, text_compare);

    if (tool == NULL)
        problem_set(problem, PROBLEM_TOOL_NOT_FOUND, "this run has no tool server \"%s\"", name);
    return tool;
}

const cJSON *upstreams_asked_actions(const struct run *run)
{
    return run->upstreams->asked_actions;
}

size_t upstreams_tool_count(const struct run *run)
{
    return run->upstreams->tool_count;
}

const struct tool_server *upstreams_tool_at(const struct run *run, size_t index)
{
    return &run->upstreams->tools[index];
}

/* NULL when the run has no upstream of this name. */
static struct upstream *find_named(const struct run *run, const char *name)
{
    const char *slash = strchr(name, '/');
    struct tool_server *tool;
    uint32_t agent;

    if (slash == NULL)
        return NULL;
    if (!text_matches("tools/*", name))
        return names_find(run_names(run), slash + 1, &agent) ? &run->upstreams->agents[agent]
                                                             : NULL;
    tool = upstreams_tool(run, slash + 1, &(struct problem){0});
    return tool != NULL ? &tool->upstream : NULL;
}

void upstreams_replace(struct run *run, const char *name, const struct upstream *upstream,
                       const cJSON *settings)
{
    struct upstream *current = find_named(run, name);
    struct buf text = {0};

    assert(current != NULL);
    upstream_free(current);
    *current = *upstream;
    oauth_prepare(current->oauth);
    emit_canonical(&text, NULL, settings);
    queue_put(run_queue(run), (struct fact_key){FACT_UPSTREAM, name, 0}, &text);
    run_note_begin(run, &text, "upstream");
    emit_string(&text, "upstream", name);
    run_note_end(run, &text);
}

static void read_tools(struct run *run, struct input in, const cJSON *value)
{
    const cJSON *tools = input_object(in, value, NULL);
    const cJSON *settings;

    if ((run->upstreams->tools = calloc((size_t)cJSON_GetArraySize(tools) + 1,
                                        sizeof *run->upstreams->tools)) == NULL) {
        problem_no_memory(in.problem);
        return;
    }
    cJSON_ArrayForEach (settings, tools) {
        struct tool_server *tool = &run->upstreams->tools[run->upstreams->tool_count++];

        input_visit(in, settings);
        if (!text_is_printable(settings->string, 1, TOOL_SERVER_NAME_MAX) ||
            strchr(settings->string, '/') != NULL)
            problem_set(in.problem, in.invalid,
                        "the tool server's name \"%.140s\" is not 1 to 128 printable ASCII "
                        "characters with no '/'",
                        settings->string);
        if ((tool->name = strdup(settings->string)) == NULL)
            problem_no_memory(in.problem);
        input_object(in, settings, TOOL_MEMBERS);
        if (!(tool->shared = input_bool(in, input_get(settings, "shared"), false)))
            input_need(in, settings, "url");
        tool->actions = mapping_read(in, input_get(settings, "actions"));
        upstream_read(in, settings, PROTOCOL_MCP, &tool->upstream);
    }
    if (input_ok(in))
        qsort(run->upstreams->tools, run->upstreams->tool_count, sizeof *run->upstreams->tools,
              text_compare);
}

/* Reads the inspector or the evaluator, if the settings have one. */
static void read_consultant(struct input in, const cJSON *settings, const char *const *members,
                            int64_t default_ms, struct upstream *out)
{
    if (input_object(in, settings, members) == NULL)
        return;
    input_need(in, settings, "url");
    upstream_read(in, settings, PROTOCOL_HTTP, out);
    if (input_get(settings, "timeoutMs") == NULL)
        out->timeout_ms = default_ms;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    uint32_t agent;

    read_tools(run, in, input_get(settings, "tools"));
    run->upstreams->asked_actions = mapping_read(in, input_get(settings, "actions"));
    /* An agent that is only listed has the defaults, which hold no memory. */
    for (agent = 0; agent < run_names(run)->count; agent++)
        upstream_read(in, NULL, PROTOCOL_A2A, &run->upstreams->agents[agent]);
    for (const cJSON *own = NULL;
         (own = component_agent_settings(settings, own, run, &agent)) != NULL;) {
        input_object(in, own, AGENT_MEMBERS);
        upstream_read(in, own, PROTOCOL_A2A, &run->upstreams->agents[agent]);
    }
    read_consultant(in, input_get(settings, "inspector"),
                    WORDS("url", "headers", "oauth", "timeoutMs", "onFailure", "tools"),
                    DEFAULT_INSPECTION_MS, &run->upstreams->inspector);
    run->upstreams->inspects_tools =
        input_bool(in, input_get(input_get(settings, "inspector"), "tools"), false);
    read_consultant(in, input_get(input_get(settings, "intent"), "evaluator"),
                    WORDS("url", "headers", "oauth", "timeoutMs"), DEFAULT_EVALUATION_MS,
                    &run->upstreams->evaluator);
}

static bool load_upstream(void *run, const struct fact_key *key, const cJSON *value)
{
    struct upstream *upstream = find_named(run, key->name);
    struct problem problem = {0};

    if (upstream == NULL)
        return false;
    upstream_free(upstream);
    upstream_read((struct input){&problem, PROBLEM_MALFORMED}, value,
                  text_matches("tools/*", key->name) ? PROTOCOL_MCP : PROTOCOL_A2A, upstream);
    return problem.kind == PROBLEM_NONE;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_UPSTREAM, load_upstream, fault);
}

static void prepare_tokens(struct run *run)
{
    struct upstreams *upstreams = run->upstreams;

    if (upstreams->prepared || !run_is_open(run, &(struct problem){0}))
        return;
    upstreams->prepared = true;
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        oauth_prepare(upstreams->agents[agent].oauth);
    for (size_t i = 0; i < upstreams->tool_count; i++)
        oauth_prepare(upstreams->tools[i].upstream.oauth);
    oauth_prepare(upstreams->inspector.oauth);
    oauth_prepare(upstreams->evaluator.oauth);
}

static void free_state(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        upstream_free(&run->upstreams->agents[agent]);
    for (size_t i = 0; i < run->upstreams->tool_count; i++) {
        free(run->upstreams->tools[i].name);
        cJSON_Delete(run->upstreams->tools[i].actions);
        upstream_free(&run->upstreams->tools[i].upstream);
    }
    free(run->upstreams->tools);
    cJSON_Delete(run->upstreams->asked_actions);
    upstream_free(&run->upstreams->inspector);
    upstream_free(&run->upstreams->evaluator);
}

/* A successor gets its upstreams through its settings. */
const struct component upstreams_component = {
    .size = sizeof(struct upstreams),
    .agent_size = sizeof(struct upstream),
    .configure = configure,
    .create = prepare_tokens,
    .load = load,
    .sweep = prepare_tokens,
    .free = free_state,
};
