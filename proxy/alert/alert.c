#include "proxy/alert/alert.h"

#include "journal/store/stored.h"
#include "proxy/base/input.h"
#include "verifier/base/emit.h"

#include <stdio.h>

const char *const alert_type_names[] = {"isolation", "restoration",     "hold",
                                        "outage",    "withdrawn_claim", NULL};

const struct alert_members alert_members[ALERT_TYPE_COUNT] = {
    [ALERT_ISOLATION] = {"cause", "basis"},
    [ALERT_RESTORATION] = {"cause", "basis"},
    [ALERT_HOLD] = {"kind", NULL},
    [ALERT_OUTAGE] = {"source", "posture"},
    [ALERT_WITHDRAWN_CLAIM] = {"claim", "why"},
};

static bool names(const struct alert *alert, const char *name)
{
    for (size_t i = 0; i < alert->agent_count; i++) {
        if (strcmp(alert->agents[i], name) == 0)
            return true;
    }
    return false;
}

void alert_add_agent(struct alert *alert, const char *name)
{
    if (names(alert, name))
        return;
    if (alert->agent_count == ALERT_MOST_AGENTS)
        alert->has_more_agents = true;
    else
        snprintf(alert->agents[alert->agent_count++], sizeof *alert->agents, "%s", name);
}

void alert_merge(struct alert *earlier, const struct alert *later)
{
    struct alert merged = *later;

    merged.count += earlier->count;
    merged.has_more_agents |= earlier->has_more_agents;
    merged.agent_count = earlier->agent_count;
    memcpy(merged.agents, earlier->agents, sizeof merged.agents);
    for (size_t i = 0; i < later->agent_count; i++)
        alert_add_agent(&merged, later->agents[i]);
    *earlier = merged;
}

void alert_pass(struct alert *moving, const struct alert *passed)
{
    size_t kept = 0;

    if (!(moving->type == ALERT_ISOLATION && passed->type == ALERT_RESTORATION) &&
        !(moving->type == ALERT_RESTORATION && passed->type == ALERT_ISOLATION))
        return;
    for (size_t i = 0; i < moving->agent_count; i++) {
        if (!names(passed, moving->agents[i]))
            memmove(moving->agents[kept++], moving->agents[i], sizeof *moving->agents);
    }
    moving->has_more_agents |= kept < moving->agent_count;
    moving->agent_count = kept;
}

void alert_emit_data(struct buf *out, const struct alert *alert)
{
    emit_open(out, "data", '{');
    emit_string(out, "run", alert->run_id);
    emit_string(out, "alias", alert->alias[0] != '\0' ? alert->alias : NULL);
    emit_string(out, "enforcement", alert->advisory ? "advisory" : "enforced");
    emit_int(out, "seq", alert->seq);
    emit_int(out, "count", alert->count);
    emit_string(out, "agent", alert->agent_count > 0 ? alert->agents[0] : NULL);
    emit_open(out, "agents", '[');
    for (size_t i = 0; i < alert->agent_count; i++)
        emit_string(out, NULL, alert->agents[i]);
    emit_close(out, ']');
    emit_bool(out, "moreAgents", alert->has_more_agents);
    if (alert->hold > 0)
        emit_int(out, "hold", alert->hold);
    emit_string(out, alert_members[alert->type].what, alert->what);
    if (alert->detail[0] != '\0')
        emit_string(out, alert_members[alert->type].detail, alert->detail);
    emit_close(out, '}');
}

bool alert_read_data(struct alert *alert, const cJSON *data)
{
    const struct alert_members *members = &alert_members[alert->type];
    struct problem problem = {0};
    const struct input in = {&problem, PROBLEM_MALFORMED};
    const cJSON *agents = input_list(in, input_get(data, "agents")), *agent;

    snprintf(alert->run_id, sizeof alert->run_id, "%s",
             input_string(in, input_need(in, data, "run"), ""));
    snprintf(alert->alias, sizeof alert->alias, "%s",
             input_string(in, input_get(data, "alias"), ""));
    snprintf(alert->what, sizeof alert->what, "%s",
             input_string(in, input_get(data, members->what), ""));
    if (members->detail != NULL)
        snprintf(alert->detail, sizeof alert->detail, "%s",
                 input_string(in, input_get(data, members->detail), ""));
    alert->advisory =
        input_word(in, input_get(data, "enforcement"), WORDS("enforced", "advisory"), 0) == 1;
    alert->seq = stored_int(data, "seq", 0);
    alert->count = stored_int(data, "count", 1);
    alert->hold = stored_int(data, "hold", 0);
    alert->has_more_agents = stored_flag(data, "moreAgents");
    cJSON_ArrayForEach (agent, agents)
        alert_add_agent(alert, input_string(in, agent, ""));
    return data != NULL && input_ok(in);
}
