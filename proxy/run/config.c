#include "proxy/run/config.h"

#include "proxy/base/text.h"
#include "proxy/base/tree.h"
#include "proxy/intent/intent.h"
#include "proxy/intent/mapping.h"
#include "proxy/run/assurances.h"
#include "proxy/run/inbox.h"
#include "proxy/run/monitors.h"
#include "proxy/run/tokens.h"
#include "proxy/run/upstreams.h"

#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_THRESHOLD = 5,
    DEFAULT_INSPECTION_MS = 30000,
    DEFAULT_EVALUATION_MS = 500,
    MOST_WATCHDOG_SECONDS = 366 * 24 * 60 * 60,
    TOOL_NAME_MAX = 128,
};

static void read_version(struct input in, const cJSON *value, struct agent *agent)
{
    const char *version = input_string(in, value, NULL);

    if (version != NULL && !text_is_printable(version, 1, AGENT_VERSION_MAX))
        input_reject(in, value, "1 to 200 printable ASCII characters");
    else if (version != NULL && (agent->version = strdup(version)) == NULL)
        problem_no_memory(in.problem);
}

static void read_agents(struct run *run, struct input in, const cJSON *agents)
{
    const cJSON *settings;
    uint32_t index;

    if (!cJSON_IsObject(agents))
        return;
    cJSON_ArrayForEach (settings, agents) {
        if (cJSON_IsNull(settings) || !names_find(run_names(run), settings->string, &index))
            continue;
        input_object(in, settings, AGENT_MEMBERS);
        read_version(in, input_get(settings, "version"), &run->agents[index]);
        upstream_read(in, settings, PROTOCOL_A2A, &run->agents[index].upstream);
        policy_read(in, input_get(settings, "policy"), run, index, &run->agents[index].policy);
    }
}

static void read_tools(struct run *run, struct input in, const cJSON *value)
{
    const cJSON *tools = input_object(in, value, NULL);
    const cJSON *settings;

    if ((run->tools = calloc((size_t)cJSON_GetArraySize(tools) + 1, sizeof *run->tools)) == NULL) {
        problem_no_memory(in.problem);
        return;
    }
    cJSON_ArrayForEach (settings, tools) {
        struct tool_server *tool = &run->tools[run->tool_count++];

        if (!text_is_printable(settings->string, 1, TOOL_NAME_MAX) ||
            strchr(settings->string, '/') != NULL)
            problem_set(in.problem, in.invalid,
                        "the tool server's name \"%.140s\" is not 1 to 128 printable ASCII "
                        "characters with no '/'",
                        settings->string);
        if ((tool->name = strdup(settings->string)) == NULL)
            problem_no_memory(in.problem);
        input_need(in, input_object(in, settings, WORDS(UPSTREAM_MEMBERS, "actions")), "url");
        tool->actions = mapping_read(in, input_get(settings, "actions"));
        upstream_read(in, settings, PROTOCOL_MCP, &tool->upstream);
    }
    if (input_ok(in))
        qsort(run->tools, run->tool_count, sizeof *run->tools, text_compare);
}

static void read_sentry(struct run *run, struct input in, const cJSON *settings, enum monitor name)
{
    const cJSON *fallback =
        input_object(in, input_get(settings, "onFailure"), WORDS("failurePosture", "edges"));
    struct sentry *sentry = &run->sentries[name];

    sentry->posture =
        input_word(in, input_get(fallback, "failurePosture"), posture_names, POSTURE_FAIL_CLOSED);
    if ((sentry->has_edges = input_get(fallback, "edges") != NULL))
        input_edges(in, input_get(fallback, "edges"), run_names(run), &sentry->edges);
}

static void read_inspector(struct run *run, struct input in, const cJSON *settings)
{
    if (input_object(in, settings, WORDS("url", "headers", "timeoutMs", "onFailure")) == NULL)
        return;
    input_need(in, settings, "url");
    upstream_read(in, settings, PROTOCOL_HTTP, &run->inspector);
    if (input_get(settings, "timeoutMs") == NULL)
        run->inspector.timeout_ms = DEFAULT_INSPECTION_MS;
    read_sentry(run, in, settings, MONITOR_INSPECTOR);
}

static void read_intent(struct run *run, struct input in, const cJSON *settings)
{
    const cJSON *evaluator =
        input_object(in, input_get(settings, "evaluator"), WORDS("url", "headers", "timeoutMs"));

    intents_init(&run->intents, &run->journal, in, settings);
    if (evaluator == NULL)
        return;
    input_need(in, evaluator, "url");
    upstream_read(in, evaluator, PROTOCOL_HTTP, &run->evaluator);
    if (input_get(evaluator, "timeoutMs") == NULL)
        run->evaluator.timeout_ms = DEFAULT_EVALUATION_MS;
}

static void read_watchdog(struct run *run, struct input in, const cJSON *settings)
{
    if (input_object(in, settings, WORDS("seconds", "onFailure")) == NULL)
        return;
    run->watchdog_ms =
        1000 * input_int(in, input_need(in, settings, "seconds"), 1, MOST_WATCHDOG_SECONDS, 0);
    read_sentry(run, in, settings, MONITOR_WATCHDOG);
}

bool config_apply(struct run *run, const cJSON *config, struct problem *problem)
{
    const struct input in = {problem, PROBLEM_INVALID_REQUEST};
    const cJSON *restoration =
        input_object(in, input_get(config, "restoration"), WORDS("threshold"));

    if ((run->agents = calloc(run_names(run)->count, sizeof *run->agents)) == NULL) {
        problem_no_memory(problem);
        return false;
    }
    for (size_t i = 0; i < run_names(run)->count; i++) {
        run->agents[i].name = run_names(run)->items[i];
        TAILQ_INIT(&run->agents[i].inbox.messages);
        TAILQ_INIT(&run->agents[i].sessions);
    }
    read_tools(run, in, input_get(config, "tools"));
    read_agents(run, in, input_get(config, "agents"));
    read_inspector(run, in, input_get(config, "inspector"));
    read_intent(run, in, input_get(config, "intent"));
    read_watchdog(run, in, input_get(config, "watchdog"));
    run->restoration_threshold =
        input_int(in, input_get(restoration, "threshold"), 0, 10, DEFAULT_THRESHOLD);
    return input_ok(in);
}

bool config_load_upstream(void *context, const struct fact_key *key, const cJSON *value)
{
    const char *name = strchr(key->name, '/');
    const bool of_tool = text_matches("tools/*", key->name);
    struct run *run = context;
    struct problem problem = {0};
    struct tool_server *tool;
    struct upstream *upstream;
    uint32_t agent;

    if (of_tool && name != NULL && (tool = upstreams_tool(run, name + 1, &problem)) != NULL)
        upstream = &tool->upstream;
    else if (!of_tool && name != NULL && names_find(run_names(run), name + 1, &agent))
        upstream = &run->agents[agent].upstream;
    else
        return false;
    upstream_free(upstream);
    upstream_read((struct input){&problem, PROBLEM_MALFORMED}, value,
                  of_tool ? PROTOCOL_MCP : PROTOCOL_A2A, upstream);
    return problem.kind == PROBLEM_NONE;
}

void config_free(struct run *run)
{
    for (size_t i = 0; run->agents != NULL && i < run_names(run)->count; i++) {
        upstream_free(&run->agents[i].upstream);
        policy_free(&run->agents[i].policy);
        graph_free(&run->agents[i].standing.lost);
        inbox_free(&run->agents[i].inbox);
        free(run->agents[i].version);
        buf_free(&run->agents[i].deeds);
    }
    free(run->agents);
    for (size_t i = 0; i < run->tool_count; i++) {
        free(run->tools[i].name);
        cJSON_Delete(run->tools[i].actions);
        upstream_free(&run->tools[i].upstream);
    }
    free(run->tools);
    upstream_free(&run->inspector);
    upstream_free(&run->evaluator);
    assurances_free(run);
    intents_free(&run->intents);
    for (size_t i = 0; i < MONITOR_COUNT; i++)
        graph_free(&run->sentries[i].edges);
    snapshot_free(&run->snapshot);
    buf_free(&run->data_seqs);
    buf_free(&run->succession.past_data);
    tokens_free(run);
    tree_free(&run->bindings);
    journal_free(&run->journal);
}
