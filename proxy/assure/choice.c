#include "proxy/assure/choice.h"

#include <stdlib.h>

const char *const choice_status_names[] = {"accepted", "modified", "rejected", NULL};

static void read_scope(struct input in, const cJSON *parameters, struct scope *out)
{
    input_object(in, parameters, WORDS("scope", "exclude"));
    scope_read(in, input_need(in, parameters, "scope"), input_get(parameters, "exclude"), out);
    if (out->has_descriptions)
        input_reject(in, input_get(parameters, "scope"), "a list of entries with a resource");
}

/* With constraints, an action could avoid its reviewer by leaving a parameter out. */
static void read_actions(struct input in, const cJSON *parameters, struct scope *out)
{
    const cJSON *actions =
        input_list(in, input_get(input_object(in, parameters, WORDS("actions")), "actions"));
    const cJSON *item;

    if (actions != NULL && actions->child == NULL)
        input_reject(in, actions, "a list of one or more, or left out to mean every action");
    cJSON_ArrayForEach (item, actions)
        input_object(in, item, WORDS("resource", "action_type"));
    scope_read(in, actions, NULL, out);
}

void choice_read(const struct names *agents, struct input in, enum safeguard_type type,
                 const cJSON *value, struct choice *out)
{
    const cJSON *given = input_object(in, input_get(value, "parameters"), NULL);
    const cJSON *parameters;

    *out = (struct choice){
        .made = true,
        .status = input_word(in, input_need(in, value, "status"), choice_status_names, 0),
        .parameters = given != NULL ? cJSON_Duplicate(given, true) : cJSON_CreateObject()};
    if ((parameters = out->parameters) == NULL) {
        problem_no_memory(in.problem);
    } else if (out->status == CHOICE_REJECTED || type == SAFEGUARD_CHOOSE_ANOTHER_AGENT ||
               type == SAFEGUARD_REQUIRE_EVIDENCE) {
        if (parameters->child != NULL)
            input_reject(in, given, "left out, since this takes none");
    } else if (type == SAFEGUARD_NARROW_SCOPE) {
        read_scope(in, parameters, &out->scope);
    } else if (type == SAFEGUARD_REQUIRE_HUMAN_APPROVAL) {
        read_actions(in, parameters, &out->scope);
    } else if (type == SAFEGUARD_LIMIT_DELEGATION) {
        input_object(in, parameters, WORDS("agents"));
        out->listed = input_agent_set(in, input_need(in, parameters, "agents"), agents);
    } else if (type == SAFEGUARD_ADD_CHECKPOINT) {
        input_object(in, parameters, WORDS("after"));
        out->allowance = input_int(in, input_need(in, parameters, "after"), 0, INPUT_INT_MAX, 0);
    }
}

void choice_free(struct choice *choice)
{
    scope_free(&choice->scope);
    cJSON_Delete(choice->parameters);
    free(choice->listed);
}
