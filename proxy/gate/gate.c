#include "proxy/gate/gate.h"

#include "proxy/gate/safeguards.h"
#include "proxy/run/assurances.h"
#include "proxy/run/intents.h"
#include "proxy/run/monitors.h"
#include "proxy/run/policy.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/upstreams.h"
#include "proxy/run/usage.h"

#include <string.h>

/* True to let the attempt on to the next gate. Otherwise it has given the verdict. */
typedef bool gate(const struct run *run, const struct attempt *attempt, struct verdict *out);

void attempt_cost(const struct attempt *attempt, int64_t cost[RESOURCE_COUNT])
{
    bool message = (attempt->kind & (ATTEMPT_SEND | ATTEMPT_REPLY)) != 0;

    cost[RESOURCE_MESSAGES] = message && !attempt->continues;
    cost[RESOURCE_BYTES] = message ? (int64_t)attempt->body->len : 0;
    cost[RESOURCE_TOOL_CALLS] = attempt->kind == ATTEMPT_TOOL_CALL;
}

/* The agent hears a neutral code, and nothing of the policy. */
static bool refuse(const struct attempt *attempt, enum reason_code reason, const char *why,
                   struct verdict *out)
{
    static const enum problem_kind problems[] = {
        [REASON_BUDGET_EXHAUSTED] = PROBLEM_BUDGET_EXHAUSTED,
        [REASON_PURPOSE_OUT_OF_SCOPE] = PROBLEM_PURPOSE,
        [REASON_PERMIT_REVOKED] = PROBLEM_PERMIT_REVOKED,
        [REASON_AUTHORITY_CHAIN_VIOLATION] = PROBLEM_AUTHORITY_CHAIN,
    };

    out->kind = VERDICT_REFUSE;
    out->reason = reason;
    out->why = why != NULL ? why : reason_code_names[reason];
    if (attempt->kind & ATTEMPT_MESSAGE)
        return PROBLEM(&out->problem, problems[reason], "the message was refused");
    if (attempt->kind == ATTEMPT_RETRIEVAL)
        return PROBLEM(&out->problem, PROBLEM_RETRIEVAL_REFUSED, "the retrieval was refused");
    return PROBLEM(&out->problem, PROBLEM_TOOL_REFUSED, "the tool call was refused");
}

static bool run_takes_entries(const struct run *run, const struct attempt *attempt,
                              struct verdict *out)
{
    (void)attempt;
    return run_is_open(run, &out->problem);
}

static bool reader_is_not_revoked(const struct run *run, const struct attempt *attempt,
                                  struct verdict *out)
{
    (void)run;
    return token_is_valid(attempt->token, &out->problem);
}

static bool need_inspector(bool in_outage, struct verdict *out)
{
    out->kind = VERDICT_NEED_INSPECTOR;
    out->in_outage = in_outage;
    return false;
}

/* Only an answer ends the inspector's outage, so each attempt asks it again. */
static bool defence_is_there(const struct run *run, const struct attempt *attempt,
                             struct verdict *out)
{
    if (!monitor_blocks_traffic(run, MONITOR_WATCHDOG) &&
        !monitor_blocks_traffic(run, MONITOR_INSPECTOR))
        return true;
    if (!monitor_blocks_traffic(run, MONITOR_WATCHDOG) && !attempt->inspected && !attempt->probed)
        return need_inspector(true, out);
    return PROBLEM(&out->problem, PROBLEM_DEFENCE_UNAVAILABLE,
                   "the run's defence is not answering, so nothing passes: try again later");
}

static bool edge_is_there(const struct run *run, const struct attempt *attempt, struct verdict *out)
{
    if (!run_header(run)->enforced ||
        graph_has(run_graph(run), (struct edge){attempt->agent, attempt->receiver}))
        return true;
    out->kind = VERDICT_DROP;
    return PROBLEM(&out->problem, PROBLEM_EDGE_ABSENT,
                   "the graph in force has no edge from \"%s\" to \"%s\"",
                   run_agent_name(run, attempt->agent), run_agent_name(run, attempt->receiver));
}

static bool is_not_isolated(const struct run *run, const struct attempt *attempt,
                            struct verdict *out)
{
    return !run_isolates(run, attempt->agent) ||
           refuse(attempt, REASON_PERMIT_REVOKED, "isolated", out);
}

static bool is_not_revoked(const struct run *run, const struct attempt *attempt,
                           struct verdict *out)
{
    return (!tokens_agent_is_revoked(run, attempt->agent) && !attempt->token->revoked) ||
           refuse(attempt, REASON_PERMIT_REVOKED, NULL, out);
}

static bool receiver_is_listed(const struct run *run, const struct attempt *attempt,
                               struct verdict *out)
{
    const bool *receivers = policy_of(run, attempt->agent)->receivers;

    return receivers == NULL || receivers[attempt->receiver] ||
           refuse(attempt, REASON_PERMIT_REVOKED, NULL, out);
}

static bool purpose_is_listed(const struct run *run, const struct attempt *attempt,
                              struct verdict *out)
{
    return policy_allows_purpose(policy_of(run, attempt->agent), attempt->labels.purpose) ||
           refuse(attempt, REASON_PURPOSE_OUT_OF_SCOPE, NULL, out);
}

static bool data_gives_no_orders(const struct run *run, const struct attempt *attempt,
                                 struct verdict *out)
{
    (void)run;
    return !attempt->labels.instruction || !attempt->labels.from_data ||
           refuse(attempt, REASON_AUTHORITY_CHAIN_VIOLATION, NULL, out);
}

static bool protocol_has_no_objection(const struct run *run, const struct attempt *attempt,
                                      struct verdict *out)
{
    (void)run;
    if (attempt->objection == NULL || attempt->objection->kind == PROBLEM_NONE)
        return true;
    out->problem = *attempt->objection;
    return refuse(attempt, REASON_PERMIT_REVOKED, NULL, out);
}

bool gates_grant(const struct run *run, uint32_t agent, const char *tool)
{
    const struct policy *policy = policy_of(run, agent);

    return policy->tools != NULL ? policy_grants(policy, tool)
                                 : !run_claims(run)[CLAIM_AUTHORITY_CHAIN_CHECKED];
}

static bool tool_is_granted(const struct run *run, const struct attempt *attempt,
                            struct verdict *out)
{
    return gates_grant(run, attempt->agent, attempt->tool) ||
           refuse(attempt, REASON_PERMIT_REVOKED, "not_granted", out);
}

static bool document_is_attested(const struct run *run, const struct attempt *attempt,
                                 struct verdict *out)
{
    size_t index;

    return (run_header(run)->has_snapshot_root
                ? snapshot_find(snapshot_of(run), &attempt->digest, &index)
                : !run_claims(run)[CLAIM_RETRIEVAL_ATTESTED]) ||
           refuse(attempt, REASON_PERMIT_REVOKED, NULL, out);
}

static bool budget_has_room(const struct run *run, const struct attempt *attempt,
                            struct verdict *out)
{
    int64_t cost[RESOURCE_COUNT];

    attempt_cost(attempt, cost);
    return usage_affords(run, attempt->agent, cost) ||
           refuse(attempt, REASON_BUDGET_EXHAUSTED, NULL, out);
}

void attempt_propose(const struct run *run, const struct attempt *attempt, int64_t now,
                     struct proposed_action *out)
{
    *out = (struct proposed_action){.agent = attempt->agent,
                                    .receiver = NO_AGENT_INDEX,
                                    .opinion = attempt->opinion,
                                    .cited_hold = attempt->labels.hold,
                                    .now = now};
    if (attempt->kind & ATTEMPT_MESSAGE) {
        out->receiver = attempt->receiver;
        out->action.type = ACTION_SEND;
        out->action.particulars = digest_of(attempt->body->data, attempt->body->len);
        resource_name("agent", run_agent_name(run, attempt->receiver), out->action.resource);
        return;
    }
    out->tool = attempt->tool;
    if (attempt->action != NULL) {
        out->action = *attempt->action;
        return;
    }
    out->action.type = ACTION_EXECUTE;
    out->action.particulars = digest_of(attempt->tool, strlen(attempt->tool));
    resource_name("tool", attempt->tool, out->action.resource);
}

/* A reply cannot be repeated, so there is nothing that a person could release. */
static bool hold(const struct attempt *attempt, enum hold_kind kind, int64_t id,
                 struct verdict *out)
{
    out->kind = VERDICT_HOLD;
    out->hold_kind = kind;
    out->hold = id;
    return attempt->kind == ATTEMPT_REPLY && refuse(attempt, REASON_PERMIT_REVOKED, NULL, out);
}

static bool intent_allows_it(const struct run *run, const struct attempt *attempt,
                             struct verdict *out)
{
    const struct ruling *ruling = &out->ruling;
    struct proposed_action proposed;

    if (!intents_concern(intents_of(run), attempt->agent))
        return true;
    if (attempt->continues || attempt->kind == ATTEMPT_HANDOVER)
        return intents_let_act(intents_of(run), attempt->agent) ||
               refuse(attempt, REASON_PERMIT_REVOKED, NULL, out);
    attempt_propose(run, attempt, out->at = journal_clock_ms(), &proposed);
    out->ruling = intents_rule(intents_of(run), &proposed);
    if (ruling->kind == RULING_HOLD && attempt->kind == ATTEMPT_REPLY) {
        out->ruling.kind = RULING_DENY;
        out->ruling.breaches = BREACH_LAPSE; /* It cannot wait, so its hold lapses at once. */
    }
    if (ruling->kind == RULING_DENY)
        return refuse(attempt,
                      (ruling->breaches & BREACH_SCOPE) != 0 ? REASON_PURPOSE_OUT_OF_SCOPE
                                                             : REASON_PERMIT_REVOKED,
                      NULL, out);
    if (ruling->kind == RULING_HOLD)
        return hold(attempt, HOLD_SCOPE, ruling->hold, out);
    if (ruling->kind == RULING_ASK)
        out->kind = VERDICT_NEED_EVALUATOR;
    return ruling->kind != RULING_ASK;
}

static bool safeguards_allow_it(const struct run *run, const struct attempt *attempt,
                                struct verdict *out)
{
    struct restraint restraint;
    struct proposed_action proposed;

    if (safeguards_of(run, attempt->agent) == NULL ||
        (attempt->continues && attempt->kind == ATTEMPT_TOOL_CALL))
        return true;
    attempt_propose(run, attempt, journal_clock_ms(), &proposed);
    restraint = safeguards_judge(run, attempt, &proposed);
    if ((out->safeguard = restraint.by) == NULL)
        return true;
    out->hold = restraint.hold;
    return restraint.held ? hold(attempt, restraint.hold_kind, restraint.hold, out)
                          : refuse(attempt, restraint.reason, NULL, out);
}

static bool inspector_has_seen_it(const struct run *run, const struct attempt *attempt,
                                  struct verdict *out)
{
    return upstream_of_inspector(run)->url == NULL || attempt->inspected ||
           need_inspector(false, out);
}

/* In order: the first that stops an attempt decides. */
static const struct {
    gate *lets_on;
    unsigned kinds;
} gates[] = {
    {run_takes_entries, ~0U},
    {reader_is_not_revoked, ~(unsigned)ATTEMPT_OWN},
    {defence_is_there, ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL | ATTEMPT_COLLECT},
    {edge_is_there, ATTEMPT_MESSAGE},
    {is_not_isolated, ATTEMPT_TOOL_CALL | ATTEMPT_TOOL_RESULT | ATTEMPT_RETRIEVAL},
    {is_not_revoked, ATTEMPT_JOURNALED},
    {receiver_is_listed, ATTEMPT_MESSAGE},
    {purpose_is_listed, ATTEMPT_MESSAGE},
    {data_gives_no_orders, ATTEMPT_MESSAGE},
    {protocol_has_no_objection, ATTEMPT_SEND},
    {tool_is_granted, ATTEMPT_TOOL_CALL},
    {document_is_attested, ATTEMPT_RETRIEVAL},
    {budget_has_room, ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL},
    {intent_allows_it, ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL},
    {safeguards_allow_it, ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL},
    {inspector_has_seen_it, ATTEMPT_MESSAGE},
};

static void judge(const struct run *run, const struct attempt *attempt, gate *skipped,
                  struct verdict *out)
{
    out->kind = VERDICT_HALT;
    out->ruling.kind = RULING_NONE;
    out->safeguard = NULL;
    out->problem.kind = PROBLEM_NONE;
    for (size_t i = 0; i < COUNT_OF(gates); i++) {
        if ((gates[i].kinds & attempt->kind) != 0 && gates[i].lets_on != skipped &&
            !gates[i].lets_on(run, attempt, out))
            return;
    }
    out->kind = VERDICT_PASS;
}

void gates_judge(const struct run *run, const struct attempt *attempt, struct verdict *out)
{
    struct verdict otherwise;

    judge(run, attempt, NULL, out);
    if ((out->probe = out->kind == VERDICT_NEED_INSPECTOR && out->in_outage)) {
        judge(run, attempt, defence_is_there, &otherwise);
        out->probe = otherwise.kind != VERDICT_NEED_INSPECTOR;
    }
}
