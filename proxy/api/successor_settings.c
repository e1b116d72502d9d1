#include "proxy/api/successor_settings.h"

#include "proxy/run/component.h"
#include "proxy/run/monitors.h"
#include "proxy/run/policy.h"
#include "proxy/run/tokens.h"
#include "proxy/run/upstreams.h"
#include "proxy/run/versions.h"

#include <string.h>

static cJSON *member(const cJSON *object, const char *name)
{
    return cJSON_GetObjectItemCaseSensitive(object, name);
}

/* Takes over the value, which is NULL if memory ran out. */
static void add(cJSON *object, const char *name, cJSON *value, struct problem *problem)
{
    if (cJSON_AddItemToObject(object, name, value))
        return;
    cJSON_Delete(value);
    problem_no_memory(problem);
}

static void replace(cJSON *object, const char *name, cJSON *value, struct problem *problem)
{
    cJSON_DeleteItemFromObjectCaseSensitive(object, name);
    add(object, name, value, problem);
}

void successor_settings_name_team(cJSON *settings, const struct run *old, const cJSON *agents,
                                  struct problem *problem)
{
    const struct names *names = run_names(old);

    cJSON_DeleteItemFromObjectCaseSensitive(settings, "runId");
    replace(settings, "agents",
            agents != NULL
                ? cJSON_Duplicate(agents, true)
                : cJSON_CreateStringArray((const char *const *)names->items, (int)names->count),
            problem);
}

/* The request may repeat a policy, a version or a token but not change it, since each has a route
 * of its own that records a change. */
static void check_unchanged(struct input in, const cJSON *given, const struct run *old,
                            uint32_t index)
{
    const cJSON *old_policy = policy_of(old, index)->source;
    const char *old_version = version_of(old, index);
    const cJSON *policy = input_object(in, input_get(given, "policy"), NULL);
    const char *version = input_string(in, input_get(given, "version"), NULL);
    const char *text = input_string(in, input_get(given, "token"), NULL);
    const struct digest digest = token_digest(text != NULL ? text : "");
    const struct token *token = tokens_find(old, &digest);
    const char *changed = NULL;

    if (policy != NULL &&
        (old_policy != NULL ? !cJSON_Compare(policy, old_policy, true) : policy->child != NULL))
        changed = "policy: use PUT R/policies";
    else if (version != NULL && (old_version == NULL || strcmp(version, old_version) != 0))
        changed = "version: post a restart";
    else if (text != NULL && (token == NULL || token->role != ROLE_AGENT || token->agent != index))
        changed = "token: use POST R/tokens";
    if (changed != NULL)
        problem_set(in.problem, in.invalid, "\"%s\" stays, so a rollover keeps its %s",
                    run_agent_name(old, index), changed);
}

static cJSON *settings_of(struct input in, const cJSON *given, const struct run *old,
                          uint32_t index, const struct names *team)
{
    const cJSON *old_policy = policy_of(old, index)->source;
    const char *old_version = version_of(old, index);
    cJSON *settings =
        upstream_settings(upstream_of_agent(old, index),
                          input_object(in, cJSON_IsNull(given) ? NULL : given, AGENT_MEMBERS));

    check_unchanged(in, given, old, index);
    if (old_version != NULL)
        add(settings, "version", cJSON_CreateString(old_version), in.problem);
    if (old_policy != NULL)
        add(settings, "policy", cJSON_Duplicate(old_policy, true), in.problem);
    component_prune_names(member(member(settings, "policy"), "receivers"), team);
    return settings;
}

static void fill_agents(cJSON *settings, const struct run *old, const struct names *team,
                        struct input in)
{
    const cJSON *asked = member(settings, "agents"), *item;
    cJSON *agents = cJSON_CreateObject();
    uint32_t index;

    cJSON_ArrayForEach (item, asked) {
        const cJSON *given = cJSON_IsObject(asked) ? item : NULL;
        const char *name = given != NULL ? item->string : item->valuestring;

        if (names_find(run_names(old), name, &index))
            add(agents, name, settings_of(in, given, old, index, team), in.problem);
        else
            add(agents, name, given != NULL ? cJSON_Duplicate(given, true) : cJSON_CreateObject(),
                in.problem);
    }
    replace(settings, "agents", agents, in.problem);
}

static void fill_tools(cJSON *settings, const struct run *old, struct problem *problem)
{
    cJSON *stored = cJSON_DetachItemFromObjectCaseSensitive(settings, "tools");
    cJSON *tools = cJSON_CreateObject();

    for (size_t i = 0; i < upstreams_tool_count(old); i++) {
        const struct tool_server *tool = upstreams_tool_at(old, i);
        cJSON *current = upstream_settings(&tool->upstream, NULL);
        cJSON *actions =
            cJSON_DetachItemFromObjectCaseSensitive(member(stored, tool->name), "actions");

        if (actions != NULL)
            add(current, "actions", actions, problem);
        add(tools, tool->name, current, problem);
    }
    add(settings, "tools", tools, problem);
    cJSON_Delete(stored);
}

static bool has_left(const cJSON *name, const struct names *team)
{
    uint32_t agent;

    return cJSON_IsString(name) && !names_find(team, name->valuestring, &agent);
}

/* Takes the edges, or the constraints, of the agents that leave out of a list. */
static void prune_items(cJSON *list, const struct names *team)
{
    for (cJSON *item = list != NULL ? list->child : NULL, *next; item != NULL; item = next) {
        next = item->next;
        if (cJSON_IsArray(item) ? has_left(cJSON_GetArrayItem(item, 0), team) ||
                                      has_left(cJSON_GetArrayItem(item, 1), team)
                                : has_left(member(item, "agent"), team))
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
}

void successor_settings_update(cJSON *settings, const struct run *old, const struct names *team,
                               struct input in)
{
    const cJSON *workflows = member(member(settings, "intent"), "workflows"), *workflow;

    fill_agents(settings, old, team, in);
    fill_tools(settings, old, in.problem);
    for (size_t i = 0; i < MONITOR_COUNT; i++)
        prune_items(member(member(member(settings, monitor_names[i]), "onFailure"), "edges"), team);
    prune_items(member(member(settings, "intent"), "constraints"), team);
    cJSON_ArrayForEach (workflow, workflows)
        component_prune_names(member(workflow, "agents"), team);
}
