#include "proxy/intent/rules.h"

#include "proxy/base/text.h"

#include <stdlib.h>
#include <string.h>

const char *const classification_names[] = {"public",     "internal",     "confidential",
                                            "restricted", "trade_secret", NULL};
const char *const zone_names[] = {"internal", "cross_zone", "external", NULL};

enum {
    DAY_SECONDS = 24 * 60 * 60
};

static void read_resource_rule(struct input in, const cJSON *value, struct resource_rule *out)
{
    const cJSON *risk = input_get(
        input_object(in, value, WORDS("pattern", "classification", "destination", "kind", "risk")),
        "risk");

    out->pattern = resource_read(in, input_need(in, value, "pattern"));
    out->classification =
        input_word(in, input_get(value, "classification"), classification_names, -1);
    out->destination = input_word(in, input_get(value, "destination"), zone_names, -1);
    out->role = input_word(in, input_get(value, "kind"),
                           WORDS("plain", "heartbeat", "log", "aggregate"), -1);
    if (cJSON_IsObject(risk))
        input_object(in, risk, action_type_names);
    for (size_t type = 0; type < ACTION_TYPE_COUNT; type++)
        out->risks[type] = input_real(
            in, cJSON_IsObject(risk) ? input_get(risk, action_type_names[type]) : risk, 0, 100, -1);
}

static void read_norm(struct input in, const cJSON *value, const struct names *agents,
                      struct norm *out)
{
    const cJSON *agent = input_get(
        input_object(in, value,
                     WORDS("id", "name", "agent", "pattern", "action_type", "veto", "risk")),
        "agent");

    out->id = input_string(in, input_need(in, value, "id"), "");
    out->name = input_string(in, input_get(value, "name"), out->id);
    out->agent = agent != NULL ? (int64_t)input_agent(in, agent, agents) : -1;
    out->type = input_word(in, input_get(value, "action_type"), action_type_names, -1);
    out->pattern = resource_read(in, input_get(value, "pattern"));
    out->vetoes = input_bool(in, input_get(value, "veto"), false);
    out->risk = input_real(in, input_get(value, "risk"), 0, 100, -1);
    input_visit(in, value);
    if (out->vetoes == (out->risk >= 0))
        problem_set(in.problem, in.invalid,
                    "the constraint \"%.128s\" needs either \"veto\": true or a \"risk\"", out->id);
}

static void read_workflow(struct input in, const cJSON *value, const struct names *agents,
                          struct workflow *out)
{
    input_object(in, value, WORDS("agents", "destination"));
    out->agents = input_agent_set(in, input_need(in, value, "agents"), agents);
    out->destination = resource_read(in, input_need(in, value, "destination"));
}

static void read_lists(struct input in, const cJSON *settings, const struct names *agents,
                       struct rules *out)
{
    const cJSON *resources = input_list(in, input_get(settings, "resources"));
    const cJSON *norms = input_list(in, input_get(settings, "constraints"));
    const cJSON *workflows = input_list(in, input_get(settings, "workflows"));
    const cJSON *types = input_strings(in, input_get(settings, "require_contract"));
    const cJSON *item;

    out->resources = input_allocate(in, resources, sizeof *out->resources);
    out->norms = input_allocate(in, norms, sizeof *out->norms);
    out->workflows = input_allocate(in, workflows, sizeof *out->workflows);
    if (!input_ok(in))
        return;
    cJSON_ArrayForEach (item, resources)
        read_resource_rule(in, item, &out->resources[out->resource_count++]);
    cJSON_ArrayForEach (item, norms)
        read_norm(in, item, agents, &out->norms[out->norm_count++]);
    cJSON_ArrayForEach (item, workflows)
        read_workflow(in, item, agents, &out->workflows[out->workflow_count++]);
    cJSON_ArrayForEach (item, types)
        out->needs_contract[input_word(in, item, action_type_names, 0)] = true;
}

static int64_t read_period(struct input in, const cJSON *settings, const char *name,
                           int64_t seconds)
{
    return 1000 * input_int(in, input_get(settings, name), 1, DAY_SECONDS, seconds);
}

void rules_read(struct input in, const cJSON *settings, const struct names *agents,
                struct rules *out)
{
    settings = input_object(in, settings,
                            WORDS("resources", "constraints", "workflows", "require_contract",
                                  "evaluator", "zone", "veto_distance", "swarm_preflight",
                                  "hold_uncertain", "swarm_criteria", "swarm_window_seconds",
                                  "hold_seconds", "compliance_min_actions", "compliance_threshold",
                                  "confidence_threshold", "decay_seconds"));
    *out = (struct rules){0};
    if (settings != NULL && (settings = out->source = cJSON_Duplicate(settings, true)) == NULL)
        problem_no_memory(in.problem);
    if (settings != NULL)
        read_lists(in, settings, agents, out);
    out->zone = input_string(in, input_get(settings, "zone"), "cordon");
    if (!text_is_printable(out->zone, 1, 64) || strpbrk(out->zone, " /") != NULL)
        input_reject(in, input_get(settings, "zone"),
                     "1 to 64 printable ASCII characters, with no space or '/'");
    out->veto_distance = input_real(in, input_get(settings, "veto_distance"), 0, 1, 2);
    out->swarm_preflight = input_bool(in, input_get(settings, "swarm_preflight"), false);
    out->hold_uncertain = input_bool(in, input_get(settings, "hold_uncertain"), false);
    out->swarm_criteria = input_int(in, input_get(settings, "swarm_criteria"), 1, 5, 3);
    out->swarm_window_ms = read_period(in, settings, "swarm_window_seconds", 900);
    out->hold_ms = read_period(in, settings, "hold_seconds", 900);
    out->decay_ms = (double)read_period(in, settings, "decay_seconds", 1800);
    out->compliance_actions =
        input_int(in, input_get(settings, "compliance_min_actions"), 1, INPUT_INT_MAX, 20);
    out->compliance_floor = input_real(in, input_get(settings, "compliance_threshold"), 0, 1, 0.95);
    out->confidence_floor = input_real(in, input_get(settings, "confidence_threshold"), 0, 1, 0.8);
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->resource_count; i++)
        free(rules->resources[i].pattern);
    for (size_t i = 0; i < rules->norm_count; i++)
        free(rules->norms[i].pattern);
    for (size_t i = 0; i < rules->workflow_count; i++) {
        free(rules->workflows[i].agents);
        free(rules->workflows[i].destination);
    }
    free(rules->resources);
    free(rules->norms);
    free(rules->workflows);
    cJSON_Delete(rules->source);
}

static double default_risk(const struct action *action, const struct traits *traits)
{
    static const double reads[] = {10, 20, 30, 40, 40};
    static const double others[] = {[ACTION_WRITE] = 50,
                                    [ACTION_EXECUTE] = 75,
                                    [ACTION_DELETE] = 75,
                                    [ACTION_ADMIN] = 90,
                                    [ACTION_SEND] = 40};

    if (traits->role == RESOURCE_HEARTBEAT)
        return 5;
    if (traits->role == RESOURCE_LOG && action->type == ACTION_WRITE)
        return 25;
    return action->type == ACTION_READ ? reads[traits->classification] : others[action->type];
}

/* For each trait, the first rule that speaks of it decides. */
struct traits rules_traits(const struct rules *rules, const struct action *action)
{
    bool leaves = action->type == ACTION_SEND && !text_matches("agent://*", action->resource);
    struct traits traits = {CLASS_INTERNAL, leaves ? ZONE_EXTERNAL : ZONE_INTERNAL, RESOURCE_PLAIN,
                            -1};

    for (size_t i = rules->resource_count; i-- > 0;) {
        const struct resource_rule *rule = &rules->resources[i];

        if (!resource_matches(rule->pattern, action->resource, true))
            continue;
        if (rule->classification >= 0)
            traits.classification = (enum classification)rule->classification;
        if (rule->destination >= 0)
            traits.destination = (enum zone)rule->destination;
        if (rule->role >= 0)
            traits.role = (enum resource_role)rule->role;
        if (rule->risks[action->type] >= 0)
            traits.risk = rule->risks[action->type];
    }
    if (traits.risk < 0)
        traits.risk = default_risk(action, &traits);
    return traits;
}

bool norm_applies(const struct norm *norm, uint32_t agent, const struct action *action)
{
    return (norm->agent < 0 || norm->agent == agent) &&
           (norm->type < 0 || norm->type == (int)action->type) &&
           (norm->pattern == NULL || resource_matches(norm->pattern, action->resource, true));
}
