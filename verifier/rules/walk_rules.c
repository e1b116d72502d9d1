/* The rules of the walk, as rows in their order. Each function is true when its rule is broken, and
 * has then said why. It may take for granted that the rules before it hold. */
#include "verifier/base/quote.h"
#include "verifier/rules/walk_state.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct step {
    const struct walk *walk;
    const struct header *header;
    const struct entry *entry;
    struct finding *finding;
};

struct phrase {
    char text[2 * sizeof(struct quoted) + 4];
};

PRINTF_LIKE(2, 3) static bool because(const struct step *step, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    (void)vsnprintf(step->finding->detail, sizeof step->finding->detail, format, args);
    va_end(args);
    return true;
}

static struct quoted name_of(const struct step *step, uint32_t agent)
{
    return quote_text(step->header->agents.items[agent]);
}

static struct quoted its_agent(const struct step *step)
{
    return name_of(step, step->entry->agent);
}

static struct phrase arrow(const struct step *step, struct edge edge)
{
    struct phrase phrase;

    (void)snprintf(phrase.text, sizeof phrase.text, "%s -> %s", name_of(step, edge.from).text,
                   name_of(step, edge.to).text);
    return phrase;
}

/* Deliveries and refusals */

static struct edge route(const struct step *step)
{
    return (struct edge){step->entry->sender, step->entry->receiver};
}

/* Sets what the entry says of its message against what became of the edge. */
static bool against_edge(const struct step *step, const char *said)
{
    struct edge edge = route(step);
    const struct cut *cut = hashmap_find(&step->walk->cuts, &edge);
    struct phrase message = arrow(step, edge);

    if (graph_has(&step->walk->graph, edge))
        return because(step, "%s %s, but that edge is in force", message.text, said);
    if (cut != NULL)
        return because(step, "%s %s, but entry %" PRId64 " cut that edge", message.text, said,
                       cut->seq);
    return because(step, "%s %s, but that edge was never in force", message.text, said);
}

static bool edge_flag_mismatch(const struct step *step)
{
    const struct entry *entry = step->entry;

    if (entry->edge_in_force == graph_has(&step->walk->graph, route(step)))
        return false;
    return against_edge(step, entry->edge_in_force ? "has \"edgeInForce\": true"
                                                   : "has \"edgeInForce\": false");
}

static bool drop_over_present_edge(const struct step *step)
{
    return step->entry->dropped && step->entry->edge_in_force && against_edge(step, "was dropped");
}

static bool delivered_over_absent_edge(const struct step *step)
{
    return step->header->enforced && !step->entry->dropped && !step->entry->edge_in_force &&
           against_edge(step, "was delivered");
}

static bool refusal_over_absent_edge(const struct step *step)
{
    return !graph_has(&step->walk->graph, route(step)) &&
           against_edge(step, "is recorded as a refusal rather than a drop");
}

/* Decisions and fallbacks */

/* True unless `listed` is exactly `from` less `without`. */
static bool delta_differs(const struct step *step, const char *name, const struct graph *listed,
                          const struct graph *from, const struct graph *without)
{
    for (size_t i = 0; i < from->count; i++) {
        struct edge edge = from->edges[i];
        if (!graph_has(without, edge) && !graph_has(listed, edge))
            return because(step, "%s is %s by this decision, but \"%s\" leaves it out",
                           arrow(step, edge).text, name, name);
    }
    for (size_t i = 0; i < listed->count; i++) {
        struct edge edge = listed->edges[i];
        if (!graph_has(from, edge) || graph_has(without, edge))
            return because(step, "\"%s\" lists %s, which is not %s by this decision", name,
                           arrow(step, edge).text, name);
    }
    return false;
}

static bool edge_delta_mismatch(const struct step *step)
{
    const struct entry *entry = step->entry;
    const struct graph *old = &step->walk->graph;

    return delta_differs(step, "removed", &entry->removed, old, &entry->edges) ||
           delta_differs(step, "added", &entry->added, &entry->edges, old);
}

static bool isolated_set_mismatch(const struct step *step)
{
    const struct entry *entry = step->entry;
    size_t next = 0;

    for (uint32_t agent = 0; agent < step->header->agents.count; agent++) {
        bool listed = next < entry->isolated_count && entry->isolated[next] == agent;
        next += listed;
        if (listed != graph_isolates(&entry->edges, agent))
            return because(step, "\"isolated\" %s %s, who has %s outgoing edge in the new graph",
                           listed ? "lists" : "leaves out", name_of(step, agent).text,
                           listed ? "an" : "no");
    }
    return false;
}

static bool topology_expansion_not_restriction(const struct step *step)
{
    const struct entry *entry = step->entry;

    return entry->response_function != FUNCTION_RESTORATION && entry->added.count > 0 &&
           because(step, "this %s adds the edge %s, which only a restoration may do",
                   response_function_names[entry->response_function],
                   arrow(step, entry->added.edges[0]).text);
}

static bool detector_inputs_absent(const struct step *step)
{
    const struct names *inputs = &step->entry->detector_inputs;
    uint32_t index;

    for (size_t i = 0; basis_is_detector(step->entry->basis) && i < inputs->count; i++) {
        if (!names_find(&step->header->message_fields, inputs->items[i], &index))
            return because(step,
                           "the detector's input \"%s\" is not in the run's \"messageFields\"",
                           quote_text(inputs->items[i]).text);
    }
    return false;
}

static bool decision_not_supported_by_estimates(const struct step *step)
{
    const struct entry *entry = step->entry;

    return basis_is_detector(entry->basis) && entry->removed.count > 0 &&
           !estimates_differ(step->header, entry) &&
           because(step, "the detector gives every agent the same estimate, yet %s is cut",
                   arrow(step, entry->removed.edges[0]).text);
}

static bool reenable_without_restoration(const struct step *step)
{
    const struct graph *added = &step->entry->added;

    for (size_t i = 0; step->header->claims.made[CLAIM_RESTORATION_GATED] && i < added->count;
         i++) {
        const struct agent_state *state = &step->walk->states[added->edges[i].from];
        if (state->isolated_since != NEVER && state->last_admitted <= state->isolated_since)
            return because(step,
                           "%s is let back, but no restoration has admitted it since entry %" PRId64
                           " isolated it, and the run claims restorationGated",
                           name_of(step, added->edges[i].from).text, state->isolated_since);
    }
    return false;
}

static bool posture_contradicted(const struct step *step)
{
    const struct entry *entry = step->entry;

    if (entry->posture != POSTURE_FAIL_OPEN)
        return graph_is_complete(&entry->edges, step->header->agents.count) &&
               because(step, "the fallback is fail_closed, but leaves every edge open");
    return graph_equal(&entry->edges, &step->walk->graph) &&
           because(step, "the fallback is fail_open, but keeps the graph as it is");
}

/* Restarts and assessments */

static bool remediation_not_evidenced(const struct step *step)
{
    const struct entry *entry = step->entry;
    bool changed = !digest_equal(&entry->config_before, &entry->config_after);

    return entry->remediated != changed &&
           because(step, "the restart of %s has \"remediated\": %s, but its configuration %s",
                   its_agent(step).text, changed ? "false" : "true",
                   changed ? "changed" : "did not change");
}

static bool restart_memory_not_cleared(const struct step *step)
{
    return !step->entry->memory_cleared &&
           because(step, "%s was restarted without clearing its memory", its_agent(step).text);
}

static bool missing_score_coerced(const struct step *step)
{
    const struct entry *entry = step->entry;

    return entry->availability != AVAILABILITY_SCORED && entry->score != SCORE_NULL &&
           because(step,
                   "%s has the score %" PRId64 ", but with the availability %s it must be null",
                   its_agent(step).text, entry->score, availability_names[entry->availability]);
}

static bool score_missing_unflagged(const struct step *step)
{
    return step->entry->availability == AVAILABILITY_SCORED && step->entry->score == SCORE_NULL &&
           because(step, "the assessment of %s is marked scored, but its score is null",
                   its_agent(step).text);
}

/* Restorations */

static bool restoration_without_evidence(const struct step *step)
{
    return step->entry->evidence_count == 0 &&
           because(step, "%s is admitted on no evidence", its_agent(step).text);
}

static bool restoration_evidence_unresolved(const struct step *step)
{
    const struct entry *entry = step->entry;
    char text[DIGEST_TEXT_SIZE];

    for (size_t i = 0; i < entry->evidence_count; i++) {
        if (hashmap_find(&step->walk->citables, &entry->evidence[i]) == NULL)
            return because(step, "the evidence for %s cites %s, which resolves to no earlier entry",
                           its_agent(step).text, digest_format(&entry->evidence[i], text));
    }
    return false;
}

/* The latest entry of this event and this agent among those cited; its seq is NEVER if none is. */
static struct citable latest_cited(const struct step *step, enum event event)
{
    const struct entry *entry = step->entry;
    struct citable latest = {.seq = NEVER};

    for (size_t i = 0; i < entry->evidence_count; i++) {
        const struct citable *cited = hashmap_find(&step->walk->citables, &entry->evidence[i]);
        if (cited->event == event && cited->agent == entry->agent && cited->seq > latest.seq)
            latest = *cited;
    }
    return latest;
}

static bool cites_none(const struct step *step, enum event event)
{
    return latest_cited(step, event).seq == NEVER &&
           because(step, "%s is admitted, but the evidence cites no %s of that agent",
                   its_agent(step).text, event_names[event]);
}

static bool restoration_without_restart(const struct step *step)
{
    return cites_none(step, EVENT_RESTART);
}

static bool restoration_without_assessment(const struct step *step)
{
    return cites_none(step, EVENT_ASSESSMENT);
}

static bool restoration_evidence_not_scored(const struct step *step)
{
    struct citable assessment = latest_cited(step, EVENT_ASSESSMENT);

    return assessment.score == SCORE_NULL &&
           because(step,
                   "%s is admitted on the assessment in entry %" PRId64 ", which has no score",
                   its_agent(step).text, assessment.seq);
}

static bool restoration_evidence_self_witnessed(const struct step *step)
{
    struct citable assessment = latest_cited(step, EVENT_ASSESSMENT);

    return assessment.self_witnessed &&
           because(step, "%s is admitted on its own assessment of itself, in entry %" PRId64,
                   its_agent(step).text, assessment.seq);
}

static bool restoration_evidence_above_threshold(const struct step *step)
{
    struct citable assessment = latest_cited(step, EVENT_ASSESSMENT);

    return assessment.score >= step->entry->threshold &&
           because(step,
                   "%s is admitted, but its score of %d in entry %" PRId64
                   " is not below the threshold of %" PRId64,
                   its_agent(step).text, assessment.score, assessment.seq, step->entry->threshold);
}

/* Responses, retrievals and tool calls */

static bool decision_without_authority(const struct step *step)
{
    const struct entry *entry = step->entry;

    return entry->decision != RESPONSE_ACT &&
           (entry->authority[0] == '\0' || entry->reason[0] == '\0') &&
           because(step, "the decision to %s has an empty \"%s\"",
                   response_decision_names[entry->decision],
                   entry->authority[0] == '\0' ? "authority" : "reason");
}

static bool response_time_inverted(const struct step *step)
{
    const struct entry *entry = step->entry;

    return entry->decision == RESPONSE_ACT && entry->acted_at < entry->alert_at &&
           because(step, "\"actedAt\" is %" PRId64 " s before \"alertAt\"",
                   entry->alert_at - entry->acted_at);
}

static bool response_bound_exceeded(const struct step *step)
{
    const struct entry *entry = step->entry;
    const struct claims *claims = &step->header->claims;

    return entry->decision == RESPONSE_ACT && claims->made[CLAIM_RESPONSE_BOUND_SECONDS] &&
           entry->acted_at - entry->alert_at > claims->response_bound_seconds &&
           because(step,
                   "the response took %" PRId64 " s, but the run claims at most %" PRId64 " s",
                   entry->acted_at - entry->alert_at, claims->response_bound_seconds);
}

static bool retrieval_admitted_outside_snapshot(const struct step *step)
{
    const struct entry *entry = step->entry;

    if (!step->header->has_snapshot_root)
        return step->header->claims.made[CLAIM_RETRIEVAL_ATTESTED] &&
               because(step,
                       "a document is admitted for %s, and the run claims retrievalAttested, but "
                       "it has no \"snapshotRoot\"",
                       its_agent(step).text);
    struct digest root = merkle_follow(&entry->document, entry->proof, entry->proof_count);
    return !digest_equal(&root, &step->header->snapshot_root) &&
           because(step,
                   "a document is admitted for %s, but its proof does not lead to \"snapshotRoot\"",
                   its_agent(step).text);
}

static bool tool_call_by_isolated_agent(const struct step *step)
{
    const struct entry *entry = step->entry;
    int64_t since = walk_isolated_since(step->walk, entry->agent);

    return !entry->refused && since != NEVER &&
           because(step, "%s ran the tool \"%s\", but has been isolated since entry %" PRId64,
                   its_agent(step).text, quote_text(entry->tool).text, since);
}

static bool write_principals_digest_mismatch(const struct step *step)
{
    const struct entry *entry = step->entry;

    return entry->author.has_user && !digest_equal(&entry->author.digest, &entry->author_id) &&
           because(step, "\"principals.digest\" is not that of the agent, chain and user");
}

static bool write_value_not_permitted(const struct step *step)
{
    const struct entry *entry = step->entry;

    return !entry->refused && entry->has_permit &&
           !digest_equal(&entry->permitted_value, &entry->value) &&
           because(step, "%s wrote another value than its permit allowed", its_agent(step).text);
}

static bool write_by_isolated_agent(const struct step *step)
{
    int64_t since = walk_isolated_since(step->walk, step->entry->agent);

    return !step->entry->refused && since != NEVER &&
           because(step, "%s wrote to a store, but has been isolated since entry %" PRId64,
                   its_agent(step).text, since);
}

static bool read_value_unwritten(const struct step *step)
{
    const struct kept_write *kept = hashmap_find(&step->walk->writes, &step->entry->slot);

    if (kept == NULL)
        return because(step, "no write to this key of the store came before the read");
    return !step->entry->refused && !digest_equal(&kept->value, &step->entry->value) &&
           because(step, "the value read is not the one that entry %" PRId64 " wrote", kept->seq);
}

static bool read_writer_mismatch(const struct step *step)
{
    const struct kept_write *kept = hashmap_find(&step->walk->writes, &step->entry->slot);

    return !digest_equal(&kept->author_id, &step->entry->author_id) &&
           because(step, "\"writer\" is not the agent and principals of entry %" PRId64, kept->seq);
}

static const struct walk_rule {
    enum event event;
    enum rule rule;
    bool (*broken)(const struct step *step);
} rules[] = {
    {EVENT_DELIVERY, RULE_EDGE_FLAG_MISMATCH, edge_flag_mismatch},
    {EVENT_DELIVERY, RULE_DROP_OVER_PRESENT_EDGE, drop_over_present_edge},
    {EVENT_DELIVERY, RULE_DELIVERED_OVER_ABSENT_EDGE, delivered_over_absent_edge},
    {EVENT_REFUSAL, RULE_REFUSAL_OVER_ABSENT_EDGE, refusal_over_absent_edge},
    {EVENT_DECISION, RULE_EDGE_DELTA_MISMATCH, edge_delta_mismatch},
    {EVENT_DECISION, RULE_ISOLATED_SET_MISMATCH, isolated_set_mismatch},
    {EVENT_DECISION, RULE_TOPOLOGY_EXPANSION_NOT_RESTRICTION, topology_expansion_not_restriction},
    {EVENT_DECISION, RULE_DETECTOR_INPUTS_ABSENT, detector_inputs_absent},
    {EVENT_DECISION, RULE_DECISION_NOT_SUPPORTED_BY_ESTIMATES, decision_not_supported_by_estimates},
    {EVENT_DECISION, RULE_REENABLE_WITHOUT_RESTORATION, reenable_without_restoration},
    {EVENT_FALLBACK, RULE_POSTURE_CONTRADICTED, posture_contradicted},
    {EVENT_RESTART, RULE_REMEDIATION_NOT_EVIDENCED, remediation_not_evidenced},
    {EVENT_RESTART, RULE_RESTART_MEMORY_NOT_CLEARED, restart_memory_not_cleared},
    {EVENT_ASSESSMENT, RULE_MISSING_SCORE_COERCED, missing_score_coerced},
    {EVENT_ASSESSMENT, RULE_SCORE_MISSING_UNFLAGGED, score_missing_unflagged},
    {EVENT_RESTORATION, RULE_RESTORATION_WITHOUT_EVIDENCE, restoration_without_evidence},
    {EVENT_RESTORATION, RULE_RESTORATION_EVIDENCE_UNRESOLVED, restoration_evidence_unresolved},
    {EVENT_RESTORATION, RULE_RESTORATION_WITHOUT_RESTART, restoration_without_restart},
    {EVENT_RESTORATION, RULE_RESTORATION_WITHOUT_ASSESSMENT, restoration_without_assessment},
    {EVENT_RESTORATION, RULE_RESTORATION_EVIDENCE_NOT_SCORED, restoration_evidence_not_scored},
    {EVENT_RESTORATION, RULE_RESTORATION_EVIDENCE_SELF_WITNESSED,
     restoration_evidence_self_witnessed},
    {EVENT_RESTORATION, RULE_RESTORATION_EVIDENCE_ABOVE_THRESHOLD,
     restoration_evidence_above_threshold},
    {EVENT_RESPONSE, RULE_DECISION_WITHOUT_AUTHORITY, decision_without_authority},
    {EVENT_RESPONSE, RULE_RESPONSE_TIME_INVERTED, response_time_inverted},
    {EVENT_RESPONSE, RULE_RESPONSE_BOUND_EXCEEDED, response_bound_exceeded},
    {EVENT_RETRIEVAL, RULE_RETRIEVAL_ADMITTED_OUTSIDE_SNAPSHOT,
     retrieval_admitted_outside_snapshot},
    {EVENT_TOOL_CALL, RULE_TOOL_CALL_BY_ISOLATED_AGENT, tool_call_by_isolated_agent},
    {EVENT_WRITE, RULE_WRITE_PRINCIPALS_DIGEST_MISMATCH, write_principals_digest_mismatch},
    {EVENT_WRITE, RULE_WRITE_VALUE_NOT_PERMITTED, write_value_not_permitted},
    {EVENT_WRITE, RULE_WRITE_BY_ISOLATED_AGENT, write_by_isolated_agent},
    {EVENT_STORE_READ, RULE_READ_VALUE_UNWRITTEN, read_value_unwritten},
    {EVENT_STORE_READ, RULE_READ_WRITER_MISMATCH, read_writer_mismatch},
};

enum rule walk_check(const struct walk *walk, const struct entry *entry, struct finding *finding)
{
    const struct step step = {walk, walk->header, entry, finding};

    if (chain_check(&walk->chain, entry, finding) != RULE_NONE)
        return finding->rule;
    /* A restoration or retrieval that was refused needs no evidence and no proof. */
    if ((entry->event == EVENT_RESTORATION || entry->event == EVENT_RETRIEVAL) && !entry->admitted)
        return RULE_NONE;
    for (const struct walk_rule *row = rules; row < rules + COUNT_OF(rules); row++) {
        if (row->event == entry->event && row->broken(&step)) {
            finding->rule = row->rule;
            finding->entry = entry->seq;
            break;
        }
    }
    return finding->rule;
}
