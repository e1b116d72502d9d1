#include "proxy/run/members.h"

#include "journal/emit.h"
#include "proxy/run/component.h"

#include <string.h>

struct member_kind {
    bool principal;
    bool store;
};

bool member_is_principal(const struct run *run, uint32_t agent)
{
    return run->members[agent].principal;
}

bool member_is_store(const struct run *run, uint32_t agent)
{
    return run->members[agent].store;
}

bool members_find_principal(const struct run *run, uint32_t *agent)
{
    for (*agent = 0; *agent < run_names(run)->count; ++*agent) {
        if (member_is_principal(run, *agent))
            return true;
    }
    return false;
}

bool members_are_linked(const struct run *run, struct edge edge)
{
    return edge.from != edge.to &&
           (member_is_principal(run, edge.from) || member_is_principal(run, edge.to) ||
            member_is_store(run, edge.from) != member_is_store(run, edge.to));
}

void members_add_links(const struct run *run, struct graph *out)
{
    const size_t count = run_names(run)->count;

    for (uint32_t hub = 0; hub < count; hub++) {
        if (!member_is_principal(run, hub) && !member_is_store(run, hub))
            continue;
        for (uint32_t other = 0; other < count; other++) {
            if (members_are_linked(run, (struct edge){hub, other})) {
                graph_add(out, (struct edge){hub, other});
                graph_add(out, (struct edge){other, hub});
            }
        }
    }
    graph_sort(out);
}

bool member_can_have(const struct run *run, uint32_t agent, const char *thing,
                     struct problem *problem)
{
    return !member_is_store(run, agent) ||
           PROBLEM(problem, PROBLEM_INVALID_REQUEST, "\"%s\" is a store, and only an agent has %s",
                   run_agent_name(run, agent), thing);
}

void members_emit(struct buf *out, const struct run *run)
{
    uint32_t agent;

    if (!members_find_principal(run, &agent))
        return;
    emit_string(out, "principal", run_agent_name(run, agent));
    emit_open(out, "stores", '[');
    for (agent = 0; agent < run_names(run)->count; agent++) {
        if (member_is_store(run, agent))
            emit_string(out, NULL, run_agent_name(run, agent));
    }
    emit_close(out, ']');
}

bool settings_are_shared(const cJSON *tool)
{
    return cJSON_IsTrue(input_get(tool, "shared"));
}

void settings_list_principal(cJSON *settings, struct problem *problem)
{
    const char *principal = input_string((struct input){problem, PROBLEM_INVALID_REQUEST},
                                         input_get(settings, "principal"), NULL);
    cJSON *agents = cJSON_GetObjectItemCaseSensitive(settings, "agents");
    const cJSON *agent;

    if (principal == NULL || (!cJSON_IsObject(agents) && !cJSON_IsArray(agents)))
        return;
    cJSON_ArrayForEach (agent, agents) {
        const char *name = cJSON_IsObject(agents) ? agent->string : cJSON_GetStringValue(agent);

        if (name != NULL && strcmp(name, principal) == 0)
            return;
    }
    if (cJSON_IsObject(agents) ? cJSON_AddObjectToObject(agents, principal) == NULL
                               : !cJSON_AddItemToArray(agents, cJSON_CreateString(principal)))
        problem_no_memory(problem);
    else /* A problem with the name is then reported at its place, as input_visit describes. */
        agents->child->prev->valueint = input_get(settings, "principal")->valueint;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const char *principal = input_string(in, input_get(settings, "principal"), NULL);
    const cJSON *tools = input_object(in, input_get(settings, "tools"), NULL), *tool;
    uint32_t agent;

    if (principal != NULL && names_find(run_names(run), principal, &agent))
        run->members[agent].principal = true;
    cJSON_ArrayForEach (tool, tools) {
        if (!settings_are_shared(tool) || !names_find(run_names(run), tool->string, &agent))
            continue;
        run->members[agent].store = true;
        input_visit(in, input_get(tool, "shared"));
        if (principal == NULL)
            problem_set(in.problem, in.invalid, "the store \"%s\" needs a run with a \"principal\"",
                        tool->string);
    }
}

const struct component members_component = {
    .agent_size = sizeof(struct member_kind),
    .configure = configure,
};
