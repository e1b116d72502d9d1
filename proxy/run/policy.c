#include "proxy/run/policy.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/run/component.h"
#include "proxy/run/notes.h"
#include "proxy/run/upstreams.h"

#include <stdlib.h>
#include <string.h>

struct agent_policy {
    struct policy policy;
};

const char *const resource_names[] = {"messages", "bytes", "toolCalls", NULL};

/* The run's tool list, and then the agent's. In canonical form. */
static void emit_grant(struct buf *out, const struct run *run, uint32_t agent, const cJSON *tools)
{
    emit_open(out, NULL, '[');
    emit_open(out, NULL, '{');
    emit_open(out, "toolServers", '[');
    for (size_t i = 0; i < upstreams_tool_count(run); i++)
        emit_string(out, NULL, upstreams_tool_at(run, i)->name);
    emit_close(out, ']');
    emit_close(out, '}');
    emit_open(out, NULL, '{');
    emit_string(out, "agent", run_agent_name(run, agent));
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

/* Stores the document behind the digest of the agent's grant chain, if it has one. */
static void save_grant(struct run *run, uint32_t agent)
{
    const cJSON *tools = run->policies[agent].policy.tools;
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
    struct buf text = {0};

    policy_free(&run->policies[agent].policy);
    run->policies[agent].policy = *policy;
    policy_emit(&text, NULL, policy);
    queue_put(run_queue(run), (struct fact_key){FACT_POLICY, run_agent_name(run, agent), 0}, &text);
    save_grant(run, agent);
    run_note_begin(run, &text, "policy");
    emit_string(&text, "agent", run_agent_name(run, agent));
    policy_emit(&text, "policy", policy);
    run_note_end(run, &text);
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
    return &run->policies[agent].policy;
}

static void configure(struct run *run, struct input in, const cJSON *settings)
{
    uint32_t agent;

    for (const cJSON *own = NULL;
         (own = component_agent_settings(settings, own, run, &agent)) != NULL;)
        policy_read(in, input_get(own, "policy"), run, agent, &run->policies[agent].policy);
}

static void create(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        save_grant(run, agent);
}

static bool load_policy(void *context, const struct fact_key *key, const cJSON *value)
{
    struct run *run = context;
    struct problem problem = {0};
    uint32_t agent;

    if (!names_find(run_names(run), key->name, &agent))
        return false;
    policy_free(&run->policies[agent].policy);
    policy_read((struct input){&problem, PROBLEM_MALFORMED}, value, run, agent,
                &run->policies[agent].policy);
    return problem.kind == PROBLEM_NONE;
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    return component_load_facts(run, store, FACT_POLICY, load_policy, fault);
}

static void free_state(struct run *run)
{
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        policy_free(&run->policies[agent].policy);
}

/* A successor gets its policies through its settings. */
const struct component policies_component = {
    .agent_size = sizeof(struct agent_policy),
    .configure = configure,
    .create = create,
    .load = load,
    .free = free_state,
};
