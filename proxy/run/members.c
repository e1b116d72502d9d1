#include "proxy/run/members.h"

#include "proxy/run/component.h"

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

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    const char *principal = input_string(in, input_get(settings, "principal"), NULL);
    const cJSON *tools = input_object(in, input_get(settings, "tools"), NULL), *tool;
    uint32_t agent;

    if (principal != NULL && names_find(run_names(run), principal, &agent))
        run->members[agent].principal = true;
    cJSON_ArrayForEach (tool, tools) {
        if (input_bool(in, input_get(tool, "shared"), false) &&
            names_find(run_names(run), tool->string, &agent))
            run->members[agent].store = true;
    }
}

const struct component members_component = {
    .agent_size = sizeof(struct member_kind),
    .configure = configure,
};
