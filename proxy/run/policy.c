#include "proxy/run/policy.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/run/run.h"

#include <stdlib.h>
#include <string.h>

const char *const resource_names[] = {"messages", "bytes", "toolCalls", NULL};

/* The run's tool list, and then the agent's. In canonical form. */
static void emit_grant(struct buf *out, const struct run *run, uint32_t agent, const cJSON *tools)
{
    emit_open(out, NULL, '[');
    emit_open(out, NULL, '{');
    emit_open(out, "toolServers", '[');
    for (size_t i = 0; i < run->tool_count; i++)
        emit_string(out, NULL, run->tools[i].name);
    emit_close(out, ']');
    emit_close(out, '}');
    emit_open(out, NULL, '{');
    emit_string(out, "agent", run->agents[agent].name);
    emit_canonical(out, "tools", tools);
    emit_close(out, '}');
    emit_close(out, ']');
}

static void read_budget(struct input in, const cJSON *value, struct policy *out)
{
    const cJSON *budget = input_object(in, value, resource_names);

    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        out->budget[i] = input_int(in, input_get(budget, resource_names[i]), 0, INPUT_INT_MAX, -1);
        out->limited[i] = out->budget[i] >= 0;
    }
}

static const cJSON *read_purposes(struct input in, const cJSON *value)
{
    const cJSON *purposes = input_strings(in, value);
    const cJSON *purpose;

    cJSON_ArrayForEach (purpose, purposes) {
        const char *text = purpose->valuestring;

        if (!text_is_printable(text, 1, PURPOSE_MAX) || text[0] == ' ' ||
            text[strlen(text) - 1] == ' ')
            input_reject(in, purposes,
                         "a list of what a header can say: 1 to 128 printable ASCII characters, "
                         "with no space at either end");
    }
    return purposes;
}

void policy_read(struct input in, const cJSON *value, const struct run *run, uint32_t agent,
                 struct policy *out)
{
    struct buf grant = {0};

    *out = (struct policy){0};
    if (input_object(in, value, WORDS("budget", "purposes", "receivers", "tools")) == NULL)
        return;
    if ((out->source = cJSON_Duplicate(value, true)) == NULL)
        problem_no_memory(in.problem);
    read_budget(in, input_get(out->source, "budget"), out);
    out->purposes = read_purposes(in, input_get(out->source, "purposes"));
    if (input_get(value, "receivers") != NULL)
        out->receivers = input_agent_set(in, input_get(value, "receivers"), run_names(run));
    if ((out->tools = input_strings(in, input_get(out->source, "tools"))) == NULL)
        return;
    emit_grant(&grant, run, agent, out->tools);
    out->grant = digest_of(grant.data, grant.len);
    if (grant.failed)
        problem_no_memory(in.problem);
    buf_free(&grant);
}

void policy_free(struct policy *policy)
{
    cJSON_Delete(policy->source);
    free(policy->receivers);
}

void policy_save_grant(struct run *run, uint32_t agent)
{
    const cJSON *tools = run->agents[agent].policy.tools;
    struct buf grant = {0};

    if (tools == NULL)
        return;
    emit_grant(&grant, run, agent, tools);
    run_save_document(run, &grant);
}

void policy_emit(struct buf *out, const char *key, const struct policy *policy)
{
    if (policy->source != NULL)
        emit_canonical(out, key, policy->source);
    else
        emit_raw(out, key, "{}", 2);
}

void policy_replace(struct run *run, uint32_t agent, const struct policy *policy)
{
    struct agent *holder = &run->agents[agent];
    struct buf text = {0};

    policy_free(&holder->policy);
    holder->policy = *policy;
    policy_emit(&text, NULL, policy);
    queue_put(&run->journal.queue, (struct fact_key){FACT_POLICY, holder->name, 0}, &text);
    policy_save_grant(run, agent);
    run_note_begin(run, &text, "policy");
    emit_string(&text, "agent", holder->name);
    policy_emit(&text, "policy", policy);
    run_note_end(run, &text);
}

bool policy_load(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};
    uint32_t agent;

    if (!names_find(run_names(run), key->name, &agent))
        return false;
    policy_free(&run->agents[agent].policy);
    policy_read((struct input){&problem, PROBLEM_MALFORMED}, value, run, agent,
                &run->agents[agent].policy);
    return problem.kind == PROBLEM_NONE;
}

bool policy_allows_purpose(const struct policy *policy, const char *purpose)
{
    const cJSON *allowed;

    cJSON_ArrayForEach (allowed, policy->purposes) {
        if (strcmp(allowed->valuestring, purpose) == 0)
            return true;
    }
    return policy->purposes == NULL;
}

bool policy_grants(const struct policy *policy, const char *tool)
{
    const cJSON *pattern;

    cJSON_ArrayForEach (pattern, policy->tools) {
        if (text_matches(pattern->valuestring, tool))
            return true;
    }
    return false;
}

const struct policy *policy_of(const struct run *run, uint32_t agent)
{
    return &run->agents[agent].policy;
}
