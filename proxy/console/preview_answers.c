/* Previews of the two answers to a hold. */
#include "proxy/console/previews.h"

#include "proxy/console/conditions.h"
#include "proxy/intent/effects.h"
#include "proxy/intent/trust.h"
#include "proxy/run/intents.h"

#include <stdlib.h>

/* The held action, as far as the hold's subject has it. False for a hold that names none. */
static bool read_action(const struct hold *hold, struct action *out)
{
    struct problem problem = {0};

    action_read((struct input){&problem, PROBLEM_MALFORMED},
                input_get(hold->subject, "action_requested"), out);
    return problem.kind == PROBLEM_NONE;
}

static bool lacks_edge(const struct run *run, uint32_t sender, const struct action *action)
{
    char resource[RESOURCE_SIZE];
    bool lacks = false;

    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        resource_name("agent", run_agent_name(run, agent), resource);
        if (strcmp(resource, action->resource) != 0)
            continue;
        if (graph_has(run_graph(run), (struct edge){sender, agent}))
            return false;
        lacks = true;
    }
    return lacks;
}

/* An approval answers one gate, and the repeat must pass all the others again. Returns whether one
 * of those would refuse it now. */
static bool warn_of_refusal(struct preview *preview)
{
    const struct run *run = preview->run;
    const struct hold *hold = preview->hold;
    struct proposed_action proposed = {.agent = hold->agent, .now = journal_clock_ms()};
    const bool has_action = read_action(hold, &proposed.action);
    const bool is_message = has_action && input_get(hold->subject, "tool") == NULL;
    const bool is_enforced = run_header(run)->enforced;

    if (conditions_warn(preview->lines, run, hold->agent,
                        is_message && !is_enforced ? REMEDY_EDGES : REMEDY_NONE) > 0)
        return true;
    if (is_message && is_enforced && lacks_edge(run, hold->agent, &proposed.action)) {
        lines_add(preview->lines, LINE_WARNING, "The edge to its receiver has been cut since.");
        return true;
    }
    const unsigned breaches = has_action ? intents_foresee(intents_of(run), &proposed) : 0;

    if ((breaches & BREACH_VETO) != 0)
        lines_add(preview->lines, LINE_WARNING, "A constraint of the run vetoes this action.");
    else if (breaches == BREACH_SWARM)
        lines_add(preview->lines, LINE_WARNING, "This action would get its swarm suspended.");
    else if (breaches != 0)
        lines_add(preview->lines, LINE_WARNING, "Its trust is too low for this action.");
    return breaches != 0;
}

static bool is_shown_whole(const struct hold *hold)
{
    return hold->words != NULL && hold->words->left_out == 0;
}

const char *preview_approval(struct preview *preview)
{
    const struct hold *hold = preview->hold;
    struct buf *lines = preview->lines;

    lines_describe_hold(lines, intents_of(preview->run), hold);
    if (hold->kind == HOLD_SWARM) {
        lines_add(lines, LINE_EFFECT, "These agents carry on.");
    } else if (hold->kind == HOLD_CHECKPOINT) {
        lines_add(lines, LINE_EFFECT, "The checkpoint ends, and the agent carries on.");
        conditions_warn(lines, preview->run, hold->agent, REMEDY_NONE);
    } else if (warn_of_refusal(preview)) {
        lines_add(lines, LINE_EFFECT,
                  "As things stand, the action will be refused even with your approval.");
    } else if (is_shown_whole(hold)) {
        lines_add(lines, LINE_EFFECT, "The agent may then do exactly this, once.");
    } else {
        lines_add(
            lines, LINE_EFFECT,
            "The agent may then do once what it asked for, with all that you cannot see here.");
    }
    return "approve";
}

/* Adds who else is cut off when intents isolate the hold's agent, or else the agents of a list. */
static void add_bystanders(struct preview *preview, const cJSON *names)
{
    const struct names *agents = run_names(preview->run);
    bool *isolated = calloc(agents->count, sizeof *isolated);
    const cJSON *name;
    uint32_t agent;

    if (isolated == NULL) {
        problem_no_memory(preview->problem);
        return;
    }
    isolated[preview->hold->agent] = names == NULL;
    cJSON_ArrayForEach (name, names) {
        if (cJSON_IsString(name) && names_find(agents, name->valuestring, &agent))
            isolated[agent] = true;
    }
    preview_bystanders(preview, isolated);
    free(isolated);
}

static void describe_violation(struct preview *preview, const struct intent *intent)
{
    const struct rules *rules = &intents_of(preview->run)->rules;
    const int64_t now = journal_clock_ms();
    const struct intent after = intent_after_rejection(rules, intent, now);
    const enum tier from = trust_of(rules, intent, now).tier,
                    to = trust_of(rules, &after, now).tier;
    struct buf *lines = preview->lines;

    lines_add(lines, LINE_EFFECT, "The action is denied, and counts as a violation of its intent.");
    if (to != from)
        lines_add(lines, LINE_WARNING, "Its tier falls from %s to %s%s.", tier_names[from],
                  tier_names[to],
                  to == TIER_HIBERNATION ? ": all but its heartbeats will be refused"
                  : to == TIER_OBSERVER  ? ": it may only read what is public and write logs"
                                         : "");
    else if (to != TIER_NONE)
        lines_add(lines, LINE_NOTE, "It loses trust, and its tier stays %s.", tier_names[to]);
    if (after.sensor.capped && !intent->sensor.capped)
        lines_add(lines, LINE_WARNING,
                  "That is emergency level 2: its tier is capped until a person lifts the cap.");
    if (after.contract.status != intent->contract.status)
        lines_add(
            lines, LINE_WARNING,
            "Its contract becomes violated: all that it does is refused until it has a new one.");
    else if (after.contract.vetoed && !intent->contract.vetoed)
        lines_add(lines, LINE_WARNING,
                  "It is vetoed: all that it does is refused until it is restored on evidence.");
    if (after.trajectory.sealed && !intent->trajectory.sealed) {
        lines_add(
            lines, LINE_WARNING,
            "That is emergency level 3: it is suspended and isolated, until it is restored on "
            "evidence.");
        add_bystanders(preview, NULL);
    }
}

const char *preview_rejection(struct preview *preview)
{
    const struct hold *hold = preview->hold;
    const struct intent *intent = intent_of(intents_of(preview->run), hold->agent);
    struct buf *lines = preview->lines;

    lines_describe_hold(lines, intents_of(preview->run), hold);
    if (hold->kind == HOLD_SWARM) {
        lines_add(lines, LINE_EFFECT, "Each of these agents is suspended and isolated.");
        lines_add(lines, LINE_WARNING,
                  "Each comes back only after a restart and an outside assessment.");
        add_bystanders(preview, input_get(hold->subject, "bound_agent_set"));
    } else if (hold->kind == HOLD_CHECKPOINT) {
        lines_add(lines, LINE_EFFECT, "The agent stays stopped.");
    } else if (hold->kind == HOLD_SCOPE && intent != NULL) {
        describe_violation(preview, intent);
    } else {
        lines_add(lines, LINE_EFFECT, "The action is denied.");
        lines_add(lines, LINE_NOTE, "The agent loses no trust, and may go on with other work.");
    }
    return "reject";
}
