#include "proxy/console/act_words.h"

#include "proxy/console/lines.h"

#include <inttypes.h>
#include <stdlib.h>

bool entry_is_act(const struct entry *entry)
{
    switch (entry->event) {
    case EVENT_DECISION:
        return entry->basis == BASIS_GROUND_TRUTH_ORACLE ||
               (entry->basis == BASIS_EVIDENCE_GATE && entry->added.count > 0);
    case EVENT_ASSESSMENT:
        return entry->witness != WITNESS_SELF;
    default:
        return entry->event == EVENT_RESTART || entry->event == EVENT_RESTORATION ||
               entry->event == EVENT_RESPONSE;
    }
}

/* Flags the agents that the decision isolates, or else those that it frees. NULL without memory. */
static bool *find_moved(const struct entry *decision, size_t agents, bool isolated)
{
    bool *moved = calloc(agents, sizeof *moved);
    const struct graph *changed = isolated ? &decision->removed : &decision->added;

    for (size_t i = 0; moved != NULL && i < changed->count; i++)
        moved[changed->edges[i].from] = true;
    for (size_t i = 0; moved != NULL && i < decision->edges.count; i++) {
        if (!graph_has(&decision->added, decision->edges.edges[i]) || isolated)
            moved[decision->edges.edges[i].from] = false;
    }
    for (size_t i = 0; moved != NULL && !isolated && i < decision->removed.count; i++)
        moved[decision->removed.edges[i].from] = false;
    return moved;
}

/* Returns whether there is any agent to name. */
static bool name_agents(struct act *act, struct buf *sentence, bool isolated, const bool *chosen,
                        const struct names *agents)
{
    size_t count = 0;

    for (size_t agent = 0; chosen != NULL && agent < agents->count; agent++) {
        if (chosen[agent])
            act->agent = count++ == 0 ? agents->items[agent] : NULL;
    }
    if (count == 0)
        return false;
    act->kind = isolated ? "isolate" : "restore";
    buf_add_text(sentence, isolated ? "Isolated " : "Restored ");
    lines_list_agents(sentence, chosen, agents);
    buf_add_text(sentence, ".");
    return true;
}

static void describe_edges(struct act *act, struct buf *sentence, const struct entry *decision,
                           const struct names *agents)
{
    act->kind = decision->added.count > 0 ? "edges" : "cut";
    if (decision->removed.count > 0) {
        buf_add_text(sentence, "Cut ");
        lines_list_edges(sentence, &decision->removed, agents);
    }
    if (decision->added.count > 0) {
        buf_add_text(sentence, decision->removed.count > 0 ? ". Opened " : "Opened ");
        lines_list_edges(sentence, &decision->added, agents);
    }
    buf_add_text(sentence, sentence->len > 0 ? "." : "Made a decision that changed no edge.");
}

static void describe_decision(struct act *act, struct buf *sentence, const struct entry *decision,
                              const struct names *agents, const struct graph_change *change)
{
    const bool isolates = change != NULL ? change->kind == CHANGE_ISOLATE
                                         : decision->response_function == FUNCTION_ISOLATION;
    bool *moved = change == NULL ? find_moved(decision, agents->count, isolates) : NULL;

    if (!name_agents(act, sentence, isolates, change != NULL ? change->named : moved, agents))
        describe_edges(act, sentence, decision, agents);
    sentence->failed |= change == NULL && moved == NULL;
    free(moved);
}

static const char *response_in_words(enum response_decision decision)
{
    if (decision == RESPONSE_ACT)
        return "Acted on an alert.";
    return decision == RESPONSE_ESCALATE ? "Escalated an alert." : "Carried on after an alert.";
}

void act_describe(struct act *act, struct buf *sentence, const struct entry *entry,
                  const struct names *agents, const struct graph_change *change)
{
    const bool is_recovery = entry->event == EVENT_RESTART || entry->event == EVENT_ASSESSMENT ||
                             entry->event == EVENT_RESTORATION;
    const char *agent = act->agent = is_recovery ? agents->items[entry->agent] : NULL;

    act->kind = event_names[entry->event];
    act->at = entry->at;
    act->seq = entry->seq;
    act->has_entry = true;
    if (entry->event == EVENT_DECISION)
        describe_decision(act, sentence, entry, agents, change);
    else if (entry->event == EVENT_RESPONSE)
        buf_add_text(sentence, response_in_words(entry->decision));
    else if (entry->event == EVENT_RESTART)
        buf_printf(sentence, "Recorded a restart of %s.", agent);
    else if (entry->event == EVENT_ASSESSMENT && entry->score != SCORE_NULL)
        buf_printf(sentence, "Recorded a risk score of %" PRId64 " for %s.", entry->score, agent);
    else if (entry->event == EVENT_ASSESSMENT)
        buf_printf(sentence, "Recorded an assessment of %s that gave no score.", agent);
    else if (entry->event == EVENT_RESTORATION)
        buf_printf(sentence, "Asked for the admission of %s, which was %s.", agent,
                   entry->admitted ? "granted" : "refused");
}
