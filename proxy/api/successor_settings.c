#include "proxy/api/successor_settings.h"

#include "proxy/flow/lineage.h"
#include "proxy/run/component.h"
#include "proxy/run/members.h"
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

/* Copies a member of the request over that of the settings, if the request has it. */
static void take_given(cJSON *settings, const cJSON *given, const char *name,
                       struct problem *problem)
{
    if (input_get(given, name) != NULL)
        replace(settings, name, cJSON_Duplicate(input_get(given, name), true), problem);
}

static void fill_tools(cJSON *settings, const struct run *old, const cJSON *asked, struct input in)
{
    cJSON *stored = cJSON_DetachItemFromObjectCaseSensitive(settings, "tools");
    cJSON *tools = cJSON_CreateObject();
    const cJSON *given;

    for (size_t i = 0; i < upstreams_tool_count(old); i++) {
        const struct tool_server *tool = upstreams_tool_at(old, i);
        const cJSON *layers[] = {member(stored, tool->name),
                                 input_object(in, input_get(asked, tool->name), TOOL_MEMBERS)};
        cJSON *current = upstream_settings(&tool->upstream, layers[1]);

        for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
            take_given(current, layers[layer], "actions", in.problem);
            take_given(current, layers[layer], "shared", in.problem);
        }
        add(tools, tool->name, current, in.problem);
    }
    cJSON_ArrayForEach (given, asked) {
        if (upstreams_tool(old, given->string, &(struct problem){0}) == NULL)
            add(tools, given->string, cJSON_Duplicate(given, true), in.problem);
    }
    add(settings, "tools", tools, in.problem);
    cJSON_Delete(stored);
}

static void name_principal(cJSON *settings, const struct run *old, const cJSON *body,
                           struct input in)
{
    const char *name = input_string(in, input_get(body, "principal"), NULL);
    uint32_t agent;

    if (name == NULL)
        return;
    if (members_find_principal(old, &agent) && strcmp(name, run_agent_name(old, agent)) != 0)
        problem_set(in.problem, in.invalid, "\"%s\" is the principal, and a rollover keeps it",
                    run_agent_name(old, agent));
    else if (names_find(run_names(old), name, &agent) && exposure_of(old, agent) != 0)
        problem_set(in.problem, in.invalid,
                    "\"%s\" is exposed, so it cannot become the principal: post a restart first",
                    name);
    take_given(settings, body, "principal", in.problem);
}

/* A request may repeat the names that GET R lists as agents, so a store's bare name is passed over.
 */
static void unlist_stores(cJSON *agents, const struct run *old)
{
    for (cJSON *item = agents != NULL ? agents->child : NULL, *next; item != NULL; item = next) {
        const char *name = cJSON_IsObject(agents) ? item->string : cJSON_GetStringValue(item);
        uint32_t agent;

        next = item->next;
        if (name != NULL && item->child == NULL && names_find(run_names(old), name, &agent) &&
            member_is_store(old, agent))
            cJSON_Delete(cJSON_DetachItemViaPointer(agents, item));
    }
}

void successor_settings_name_team(cJSON *settings, const struct run *old, const cJSON *body,
                                  struct input in)
{
    const struct names *names = run_names(old);
    const cJSON *agents = input_get(body, "agents");

    cJSON_DeleteItemFromObjectCaseSensitive(settings, "runId");
    replace(settings, "agents",
            agents != NULL
                ? cJSON_Duplicate(agents, true)
                : cJSON_CreateStringArray((const char *const *)names->items, (int)names->count),
            in.problem);
    unlist_stores(member(settings, "agents"), old);
    name_principal(settings, old, body, in);
    settings_list_principal(settings, in.problem);
    fill_tools(settings, old, input_object(in, input_get(body, "tools"), NULL), in);
    take_given(settings, body, "flow", in.problem);
    take_given(settings, body, "keep", in.problem);
}

/* Tokens, inboxes and isolations pass on by name, so a name that stays must keep its kind. */
static void check_kinds(const cJSON *settings, const struct run *old, const struct names *team,
                        struct input in)
{
    const cJSON *tools = member(settings, "tools");
    uint32_t kept;

    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        const char *name = run_agent_name(old, agent);

        if (names_find(team, name, &kept) &&
            member_is_store(old, agent) != settings_are_shared(member(tools, name)))
            problem_set(in.problem, in.invalid,
                        "\"%s\" cannot change between agent and store in one rollover", name);
    }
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

    check_kinds(settings, old, team, in);
    fill_agents(settings, old, team, in);
    for (size_t i = 0; i < MONITOR_COUNT; i++)
        prune_items(member(member(member(settings, monitor_names[i]), "onFailure"), "edges"), team);
    prune_items(member(member(settings, "intent"), "constraints"), team);
    cJSON_ArrayForEach (workflow, workflows)
        component_prune_names(member(workflow, "agents"), team);
}
