/* The settings of a run's successor, as the request asks for them. */
#include "proxy/api/successor.h"

#include "proxy/base/edit.h"
#include "proxy/base/pointer.h"
#include "proxy/base/text.h"
#include "proxy/flow/lineage.h"
#include "proxy/run/component.h"
#include "proxy/run/identities.h"
#include "proxy/run/members.h"
#include "proxy/run/monitors.h"
#include "proxy/run/policy.h"
#include "proxy/run/retention.h"
#include "proxy/run/upstreams.h"
#include "proxy/run/versions.h"

#include <string.h>

/* Copies a member of the request over that of the settings, if the request has it. */
static void take_given(cJSON *settings, const cJSON *given, const char *name,
                       struct problem *problem)
{
    if (input_get(given, name) != NULL)
        edit_copy(settings, name, input_get(given, name), problem);
}

/* Removes what the pointers of "remove" name: those that lead into "agents", or else the rest. */
static void remove_named(struct successor *successor, bool of_agents)
{
    const struct input in = successor->in;
    const cJSON *pointers = input_strings(in, input_get(successor->body, "remove")), *item;

    cJSON_ArrayForEach (item, pointers) {
        const char *pointer = item->valuestring;
        cJSON *parent, *value;

        if (!input_ok(in) || text_matches("/agents/*", pointer) != of_agents)
            continue;
        if (pointer_find(successor->body, pointer, &parent) != NULL)
            problem_set(in.problem, in.invalid, "\"%.200s\" is both given and removed", pointer);
        else if (vocabulary_find(WORDS("/agents", "/principal", "/alias"), pointer) >= 0 ||
                 (of_agents && !text_matches("/agents/*/*", pointer)))
            problem_set(in.problem, in.invalid,
                        "\"%.200s\" cannot be removed: the alias and the principal stay, and an "
                        "agent leaves when \"agents\" leaves it out",
                        pointer);
        else if ((value = pointer_find(successor->settings, pointer, &parent)) == NULL)
            problem_set(in.problem, in.invalid,
                        "\"remove\" has \"%.200s\", which the run does not: give a JSON pointer to "
                        "a setting, such as \"/inspector\" or \"/tools/files\"",
                        pointer);
        else
            cJSON_Delete(cJSON_DetachItemViaPointer(parent, value));
    }
}

static void merge_tools(struct successor *successor)
{
    const struct input in = successor->in;
    const struct run *old = successor->old;
    const cJSON *stored = input_get(successor->stored, "tools"), *given;
    const cJSON *asked = input_object(in, input_get(successor->body, "tools"), NULL);
    cJSON *tools = edit_set(successor->settings, "tools", cJSON_CreateObject(), in.problem);

    for (size_t i = 0; i < upstreams_tool_count(old); i++) {
        const struct tool_server *tool = upstreams_tool_at(old, i);
        const cJSON *layers[] = {input_get(stored, tool->name),
                                 input_object(in, input_get(asked, tool->name), TOOL_MEMBERS)};
        cJSON *current = upstream_settings(&tool->upstream, layers[1]);

        for (size_t layer = 0; layer < COUNT_OF(layers); layer++) {
            take_given(current, layers[layer], "actions", in.problem);
            take_given(current, layers[layer], "shared", in.problem);
        }
        edit_add(tools, tool->name, current, in.problem);
    }
    cJSON_ArrayForEach (given, asked) {
        if (upstreams_tool(old, given->string, &(struct problem){0}) == NULL)
            edit_add(tools, given->string, cJSON_Duplicate(given, true), in.problem);
    }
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

/* Copies each member that the request has, apart from those that are no stored settings. A snapshot
 * may be long, and has been read already, so `true` stands for it until the header is written. */
static void take_members(struct successor *successor)
{
    struct problem *problem = successor->in.problem;
    const cJSON *given;

    cJSON_ArrayForEach (given, successor->body) {
        if (cJSON_IsNull(given) ||
            vocabulary_find(WORDS("runId", "edges", "intents", "remove"), given->string) >= 0)
            continue;
        if (strcmp(given->string, "snapshot") == 0)
            edit_set(successor->settings, "snapshot", cJSON_CreateTrue(), problem);
        else
            edit_copy(successor->settings, given->string, given, problem);
    }
}

static void merge_with_stored(struct successor *successor)
{
    const struct names *names = run_names(successor->old);
    struct problem *problem = successor->in.problem;
    cJSON *settings = successor->settings = cJSON_Duplicate(successor->stored, true);

    edit_remove(settings, "runId");
    edit_remove(settings, "intents");
    edit_set(settings, "agents",
             cJSON_CreateStringArray((const char *const *)names->items, (int)names->count),
             problem);
    if (run_header(successor->old)->has_snapshot_root)
        edit_set(settings, "snapshot", cJSON_CreateTrue(), problem);
    take_members(successor);
    unlist_stores(edit_get(settings, "agents"), successor->old);
    merge_tools(successor);
    remove_named(successor, false);
}

static void check_alias(const struct successor *successor)
{
    const struct input in = successor->in;
    const char *alias = input_string(in, input_get(successor->body, "alias"), NULL);

    if (alias != NULL && strcmp(alias, run_row(successor->old)->alias) != 0)
        problem_set(in.problem, in.invalid,
                    "\"%.128s\" is not the alias of run %s, and an alias cannot be changed", alias,
                    run_id(successor->old));
}

static void check_principal(const struct successor *successor)
{
    const struct input in = successor->in;
    const struct run *old = successor->old;
    const char *name = input_string(in, input_get(successor->settings, "principal"), NULL);
    uint32_t agent;

    if (members_find_principal(old, &agent)) {
        if (name == NULL || strcmp(name, run_agent_name(old, agent)) != 0)
            problem_set(in.problem, in.invalid, "\"%s\" is the principal, and a rollover keeps it",
                        run_agent_name(old, agent));
    } else if (name != NULL && (names_find(run_names(old), name, &agent)
                                    ? exposure_of(old, agent) != 0
                                    : successor->whole && left_the_team(old, name, "exposed"))) {
        problem_set(in.problem, in.invalid,
                    "\"%s\" is exposed, so it cannot become the principal: post a restart first",
                    name);
    }
}

void successor_name_team(struct successor *successor)
{
    if (successor->whole) {
        if ((successor->settings = cJSON_CreateObject()) == NULL)
            problem_no_memory(successor->in.problem);
        input_need(successor->in, successor->body, "edges");
        take_members(successor);
    } else {
        merge_with_stored(successor);
    }
    check_alias(successor);
    retention_check_alias(successor->in, successor->settings, run_row(successor->old));
    check_principal(successor);
    settings_list_principal(successor->settings, successor->in.problem);
}

/* Tokens, inboxes and isolations pass on by name, so a name that stays must keep its kind. */
static void check_kinds(struct successor *successor)
{
    const cJSON *tools = input_get(successor->settings, "tools");
    const struct run *old = successor->old;

    for (uint32_t agent = 0; agent < run_names(old)->count; agent++) {
        const char *name = run_agent_name(old, agent);

        if (agent_stays(successor_run(successor), old, agent) &&
            member_is_store(old, agent) != settings_are_shared(input_get(tools, name)))
            problem_set(successor->in.problem, successor->in.invalid,
                        "\"%s\" cannot change between agent and store in one rollover", name);
    }
}

/* The settings that an agent has now, with those that the request gives. */
static cJSON *merge_agent(struct successor *successor, const cJSON *given, uint32_t agent)
{
    const struct run *old = successor->old;
    const struct input in = successor->in;
    cJSON *settings =
        upstream_settings(upstream_of_agent(old, agent), input_object(in, given, AGENT_MEMBERS));

    edit_text(settings, "version", version_of(old, agent), in.problem);
    edit_copy(settings, "policy", policy_of(old, agent)->source, in.problem);
    component_prune_names(edit_get(input_get(settings, "policy"), "receivers"),
                          run_names(successor_run(successor)));
    edit_copy(settings, "identity", identity_setting(old, agent), in.problem);
    take_given(settings, given, "identity", in.problem);
    take_given(settings, given, "version", in.problem);
    take_given(settings, given, "policy", in.problem);
    take_given(settings, given, "token", in.problem);
    return settings;
}

static void fill_agents(struct successor *successor)
{
    const cJSON *asked = input_get(successor->settings, "agents"), *item;
    cJSON *agents = cJSON_CreateObject();
    uint32_t agent;

    cJSON_ArrayForEach (item, asked) {
        const char *name = cJSON_IsObject(asked) ? item->string : item->valuestring;
        const cJSON *given = cJSON_IsObject(asked) && !cJSON_IsNull(item)
                                 ? input_object(successor->in, item, AGENT_MEMBERS)
                                 : NULL;
        cJSON *own = !successor->whole && names_find(run_names(successor->old), name, &agent)
                         ? merge_agent(successor, given, agent)
                     : given != NULL ? cJSON_Duplicate(given, true)
                                     : cJSON_CreateObject();

        edit_add(agents, name, own, successor->in.problem);
    }
    edit_set(successor->settings, "agents", agents, successor->in.problem);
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
                                : has_left(input_get(item, "agent"), team))
            cJSON_Delete(cJSON_DetachItemViaPointer(list, item));
    }
}

/* NULL for a setting that the request gives, in which an unknown name is a mistake. */
static const cJSON *staying(const struct successor *successor, const char *name)
{
    return input_get(successor->body, name) == NULL ? input_get(successor->settings, name) : NULL;
}

void successor_fill_agents(struct successor *successor)
{
    const struct names *team = run_names(successor_run(successor));
    const cJSON *workflows = input_get(staying(successor, "intent"), "workflows"), *workflow;

    check_kinds(successor);
    fill_agents(successor);
    for (size_t i = 0; i < MONITOR_COUNT; i++)
        prune_items(edit_get(input_get(staying(successor, monitor_names[i]), "onFailure"), "edges"),
                    team);
    prune_items(edit_get(staying(successor, "intent"), "constraints"), team);
    cJSON_ArrayForEach (workflow, workflows)
        component_prune_names(edit_get(workflow, "agents"), team);
    remove_named(successor, true);
}
