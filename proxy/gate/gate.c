#include "proxy/gate/gate.h"

#include "proxy/flow/lineage.h"
#include "proxy/gate/safeguards.h"
#include "proxy/gate/stores.h"
#include "proxy/run/inbox.h"
#include "proxy/run/inbox_body.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"
#include "proxy/run/monitors.h"
#include "proxy/run/oauth.h"
#include "proxy/run/policy.h"
#include "proxy/run/pools.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/upstreams.h"
#include "proxy/run/usage.h"

struct trial {
    const struct run *run;
    const struct proposal *proposal;
    const struct consulted *consulted; /* NULL in a preview, which asks no service. */
};

/* True to let the attempt on to the next gate. Otherwise the gate has filled in the judgement,
 * which is a halt unless it says more. */
typedef bool gate(const struct trial *trial, struct judgement *out);

/* The agent hears a neutral code, and nothing of the policy. */
static bool refuse(const struct trial *trial, enum reason_code reason, const char *why,
                   struct judgement *out)
{
    static const enum problem_kind problems[] = {
        [REASON_BUDGET_EXHAUSTED] = PROBLEM_BUDGET_EXHAUSTED,
        [REASON_PURPOSE_OUT_OF_SCOPE] = PROBLEM_PURPOSE,
        [REASON_PERMIT_REVOKED] = PROBLEM_PERMIT_REVOKED,
        [REASON_AUTHORITY_CHAIN_VIOLATION] = PROBLEM_AUTHORITY_CHAIN,
    };

    out->kind = JUDGED_REFUSE;
    out->reason = reason;
    out->why = why != NULL ? why : reason_code_names[reason];
    if (trial->proposal->kind & ATTEMPT_MESSAGE)
        return PROBLEM(&out->problem, problems[reason], "the message was refused");
    if (trial->proposal->kind == ATTEMPT_RETRIEVAL)
        return PROBLEM(&out->problem, PROBLEM_RETRIEVAL_REFUSED, "the retrieval was refused");
    return PROBLEM(&out->problem, PROBLEM_TOOL_REFUSED, "the tool call was refused");
}

static bool deny(const struct trial *trial, struct judgement *out)
{
    return refuse(trial, REASON_PERMIT_REVOKED, NULL, out);
}

static bool has_ration(const struct trial *trial, enum ration ration, size_t amount,
                       struct judgement *out)
{
    out->throttled =
        !usage_has_ration(trial->run, trial->proposal->token->agent, ration, amount, &out->problem);
    return !out->throttled;
}

static bool run_takes_entries(const struct trial *trial, struct judgement *out)
{
    return run_is_open(trial->run, &out->problem);
}

static bool disk_has_room(const struct trial *trial, struct judgement *out)
{
    (void)trial;
    return pools_disk_has_room(&out->problem);
}

static bool caller_is_not_revoked(const struct trial *trial, struct judgement *out)
{
    return token_is_valid(trial->proposal->token, &out->problem);
}

/* Only an answer ends the inspector's outage, so each new attempt asks it once more. */
static bool defence_is_there(const struct trial *trial, struct judgement *out)
{
    const struct proposal *proposal = trial->proposal;
    bool watchdog_blocks = monitor_blocks_traffic(trial->run, MONITOR_WATCHDOG);

    if (!watchdog_blocks && !monitor_blocks_traffic(trial->run, MONITOR_INSPECTOR))
        return true;
    if (watchdog_blocks || trial->consulted == NULL || trial->consulted->inspector_asked ||
        proposal->continues || (proposal->kind & (ATTEMPT_HANDOVER | ATTEMPT_PROMPT)) != 0)
        return PROBLEM(&out->problem, PROBLEM_DEFENCE_UNAVAILABLE,
                       "the run's defence is not answering, so nothing passes: try again later");
    out->kind = JUDGED_PROBE_INSPECTOR;
    return false;
}

static bool edge_is_there(const struct trial *trial, struct judgement *out)
{
    const struct edge edge = {trial->proposal->agent, trial->proposal->receiver};
    const struct run *run = trial->run;

    if (!run_header(run)->enforced || graph_has(run_graph(run), edge))
        return true;
    out->kind = JUDGED_DROP;
    return PROBLEM(&out->problem, PROBLEM_EDGE_ABSENT,
                   "the graph in force has no edge from \"%s\" to \"%s\"",
                   run_agent_name(run, edge.from), run_agent_name(run, edge.to));
}

static bool is_not_isolated(const struct trial *trial, struct judgement *out)
{
    return !run_isolates(trial->run, trial->proposal->agent) ||
           refuse(trial, REASON_PERMIT_REVOKED, "isolated", out);
}

/* An advisory run enforces no edge, and only a quarantine closes its store. */
static bool store_has_edge(const struct trial *trial, struct edge edge, struct judgement *out)
{
    const struct run *run = trial->run;

    if (run_header(run)->enforced ? graph_has(run_graph(run), edge)
                                  : !run_isolates(run, trial->proposal->use.store))
        return true;
    problem_set(&out->problem, PROBLEM_TOOL_REFUSED,
                "edge_absent: the graph in force has no edge from \"%s\" to \"%s\"",
                run_agent_name(run, edge.from), run_agent_name(run, edge.to));
    return refuse(trial, REASON_PERMIT_REVOKED, "edge_absent", out);
}

static bool store_can_answer(const struct trial *trial, struct judgement *out)
{
    return store_has_edge(trial, (struct edge){trial->proposal->use.store, trial->proposal->agent},
                          out);
}

static bool store_can_be_written(const struct trial *trial, struct judgement *out)
{
    return store_has_edge(trial, (struct edge){trial->proposal->agent, trial->proposal->use.store},
                          out);
}

/* A restart clears the store's exposure, so what it held before must not arrive afterwards. */
static bool store_is_as_it_was(const struct trial *trial, struct judgement *out)
{
    if (!store_was_emptied(trial->run, &trial->proposal->use))
        return true;
    problem_set(&out->problem, PROBLEM_TOOL_REFUSED,
                "the result was withheld, since its store has been restarted");
    return deny(trial, out);
}

/* An isolated agent gets the answer to its handshake, and nothing that rides along with it. */
static bool is_only_the_answer(const struct trial *trial, struct judgement *out)
{
    return !trial->proposal->unasked || is_not_isolated(trial, out);
}

static bool is_not_revoked(const struct trial *trial, struct judgement *out)
{
    return (!tokens_agent_is_revoked(trial->run, trial->proposal->agent) &&
            !trial->proposal->token->revoked) ||
           deny(trial, out);
}

static bool receiver_is_listed(const struct trial *trial, struct judgement *out)
{
    const bool *receivers = policy_of(trial->run, trial->proposal->agent)->receivers;

    return receivers == NULL || receivers[trial->proposal->receiver] || deny(trial, out);
}

static bool purpose_is_listed(const struct trial *trial, struct judgement *out)
{
    return policy_allows_purpose(policy_of(trial->run, trial->proposal->agent),
                                 trial->proposal->labels.purpose) ||
           refuse(trial, REASON_PURPOSE_OUT_OF_SCOPE, NULL, out);
}

static bool data_gives_no_orders(const struct trial *trial, struct judgement *out)
{
    return !trial->proposal->labels.instruction || !trial->proposal->labels.from_data ||
           refuse(trial, REASON_AUTHORITY_CHAIN_VIOLATION, NULL, out);
}

static bool channel_is_open(const struct trial *trial, struct judgement *out)
{
    const struct proposal *proposal = trial->proposal;

    if (proposal->objection == PROBLEM_NONE)
        return true;
    problem_set(&out->problem, proposal->objection, "%s", proposal->objection_detail);
    return deny(trial, out);
}

/* Whether the caller may use every id of the kinds in a set of bits. If not, *stranger is the kind
 * of the first that it may not. */
static bool owns_ids(const struct trial *trial, unsigned kinds, enum binding_kind *stranger)
{
    struct handle handle;
    enum id_use use;

    for (size_t cursor = 0; proposal_next_id(trial->proposal, &cursor, &use, &handle);) {
        enum ownership owner;

        if ((kinds >> handle.kind & 1) == 0 || use == ID_GIVEN || use == ID_DROPPED)
            continue;
        owner = bindings_owner(trial->run, handle);
        *stranger = handle.kind;
        if (owner == OWNED_BY_ANOTHER || (owner == OWNED_BY_NO_ONE && use == ID_USED))
            return false;
    }
    return true;
}

/* This makes no entry, because a session that is gone is only the cue to open another. */
static bool session_is_the_callers(const struct trial *trial, struct judgement *out)
{
    return owns_ids(trial, 1U << BINDING_SESSION, &(enum binding_kind){0}) ||
           PROBLEM(&out->problem, PROBLEM_SESSION_NOT_FOUND,
                   "this agent has no such session: initialize again");
}

/* Another agent's task is answered as one that does not exist. */
static bool tasks_are_the_callers(const struct trial *trial, struct judgement *out)
{
    enum binding_kind stranger;

    if (owns_ids(trial, ~(1U << BINDING_SESSION), &stranger))
        return true;
    if (stranger == BINDING_CONTEXT)
        problem_set(&out->problem, PROBLEM_PERMIT_REVOKED, "this agent may not use that contextId");
    else
        problem_set(&out->problem, PROBLEM_TASK_NOT_FOUND, "this agent has no such task");
    return deny(trial, out);
}

bool gates_grant(const struct run *run, uint32_t agent, const char *tool)
{
    const struct policy *policy = policy_of(run, agent);

    return policy->tools != NULL ? policy_grants(policy, tool)
                                 : !run_claims(run)[CLAIM_AUTHORITY_CHAIN_CHECKED];
}

static bool tool_is_granted(const struct trial *trial, struct judgement *out)
{
    return trial->proposal->tool == NULL ||
           gates_grant(trial->run, trial->proposal->agent, trial->proposal->tool) ||
           refuse(trial, REASON_PERMIT_REVOKED, "not_granted", out);
}

static bool document_is_attested(const struct trial *trial, struct judgement *out)
{
    size_t index;

    return (run_header(trial->run)->has_snapshot_root
                ? snapshot_find(snapshot_of(trial->run), &trial->proposal->digest, &index)
                : !run_claims(trial->run)[CLAIM_RETRIEVAL_ATTESTED]) ||
           deny(trial, out);
}

static bool unrecorded_bytes_are_few(const struct trial *trial, struct judgement *out)
{
    if (trial->proposal->unrecorded_bytes > UNRECORDED_MOST_BYTES)
        return PROBLEM(&out->problem, PROBLEM_BODY_TOO_LARGE,
                       "a request that makes no entry is limited to %d bytes, with its headers",
                       UNRECORDED_MOST_BYTES);
    return has_ration(trial, RATION_UNRECORDED, trial->proposal->unrecorded_bytes, out);
}

/* Each repeated hand-over is rationed. This spares the disk a read that would be in vain. */
static bool may_read_again(const struct trial *trial, struct judgement *out)
{
    return !trial->proposal->repeats || has_ration(trial, RATION_DENIED, 1, out);
}

static bool budget_has_room(const struct trial *trial, struct judgement *out)
{
    int64_t cost[RESOURCE_COUNT];

    proposal_cost(trial->proposal, cost);
    return usage_affords(trial->run, trial->proposal->agent, cost) ||
           refuse(trial, REASON_BUDGET_EXHAUSTED, NULL, out);
}

/* A reply cannot be repeated, so there is nothing that a person could release: it is refused. */
static bool hold(const struct trial *trial, enum hold_kind kind, int64_t id, struct judgement *out)
{
    out->hold_kind = kind;
    out->hold = id;
    if (trial->proposal->kind == ATTEMPT_REPLY)
        return deny(trial, out);
    if (id == 0 && !holds_have_room(intents_of(trial->run), trial->proposal->agent))
        return PROBLEM(&out->problem, PROBLEM_THROTTLED,
                       "too many of this agent's actions wait for a person");
    out->kind = JUDGED_HOLD;
    return false;
}

static bool intent_allows_it(const struct trial *trial, struct judgement *out)
{
    const struct intents *intents = intents_of(trial->run);
    const struct proposal *proposal = trial->proposal;
    struct ruling *ruling = &out->ruling;
    struct proposed_action proposed;

    if (!intents_concern(intents, proposal->agent))
        return true;
    if (trial->consulted == NULL || proposal->continues ||
        (proposal->kind & (ATTEMPT_HANDOVER | ATTEMPT_PROMPT)) != 0)
        return intents_let_act(intents, proposal->agent) || deny(trial, out);
    out->ruled_at = journal_clock_ms();
    proposal_action(trial->run, proposal, &trial->consulted->opinion, out->ruled_at, &proposed);
    *ruling = intents_rule(intents, &proposed);
    if (ruling->kind == RULING_HOLD && proposal->kind == ATTEMPT_REPLY) {
        ruling->kind = RULING_DENY;
        ruling->breaches = BREACH_LAPSE; /* A reply cannot wait, so its hold lapses at once. */
    }
    if (ruling->kind == RULING_DENY && (ruling->breaches & BREACH_SCOPE) != 0)
        return refuse(trial, REASON_PURPOSE_OUT_OF_SCOPE, NULL, out);
    if (ruling->kind == RULING_DENY && ruling->breaches == BREACH_RESOURCE) {
        problem_set(
            &out->problem, PROBLEM_TOOL_REFUSED,
            "the tool call was refused, since its arguments make no valid resource: one "
            "is missing, or a path has \".\", \"..\", a forbidden character, or a slash too "
            "many, as when it is absolute and should be relative");
        return refuse(trial, REASON_PERMIT_REVOKED, "invalid_resource", out);
    }
    if (ruling->kind == RULING_DENY)
        return deny(trial, out);
    if (ruling->kind == RULING_HOLD)
        return hold(trial, HOLD_SCOPE, ruling->hold, out);
    if (ruling->kind == RULING_ASK)
        out->kind = JUDGED_ASK_EVALUATOR;
    return ruling->kind != RULING_ASK;
}

static bool safeguards_allow_it(const struct trial *trial, struct judgement *out)
{
    struct restraint restraint;

    if (safeguards_of(trial->run, trial->proposal->agent) == NULL ||
        (trial->proposal->kind == ATTEMPT_TOOL_CALL && trial->proposal->tool == NULL))
        return true;
    restraint = safeguards_judge(trial->run, trial->proposal);
    if ((out->safeguard = restraint.by) == NULL)
        return true;
    out->hold = restraint.hold;
    return restraint.held ? hold(trial, restraint.hold_kind, restraint.hold, out)
                          : refuse(trial, restraint.reason, NULL, out);
}

static bool stop_unvouched(const struct trial *trial, struct judgement *out)
{
    problem_set(&out->problem, PROBLEM_TOOL_REFUSED,
                "the tool call was refused, since nothing trusted vouches for where it would land");
    return refuse(trial, REASON_PERMIT_REVOKED, "unvouched_destination", out);
}

/* A call can cite only one hold, so one that cites a hold of another kind need not cite this. */
static bool person_has_approved(const struct trial *trial, struct judgement *out)
{
    const struct proposal *proposal = trial->proposal;
    const struct intents *intents = intents_of(trial->run);
    const struct hold *cited = holds_get(intents, proposal->labels.hold);
    const struct hold *own =
        holds_find(intents, HOLD_FLOW, proposal->agent, &proposal->reading->identity);
    const enum hold_status status =
        own != NULL ? hold_status(intents, own, journal_clock_ms()) : HOLD_PENDING;

    if (status == HOLD_REJECTED || status == HOLD_LAPSED)
        return stop_unvouched(trial, out);
    return (status == HOLD_APPROVED &&
            (hold_releases(intents, own, proposal->labels.hold) ||
             (cited != NULL && cited->agent == own->agent && cited->kind != HOLD_FLOW))) ||
           hold(trial, HOLD_FLOW, own != NULL ? own->id : 0, out);
}

static bool destinations_are_vouched_for(const struct trial *trial, struct judgement *out)
{
    const struct call_reading *reading = trial->proposal->reading;
    bool in_doubt;

    if (trial->consulted == NULL ||
        exposure_since(trial->run, trial->proposal->agent, trial->proposal->began) == 0 ||
        (reading != NULL && !reading->is_sink))
        return true;
    if (reading == NULL)
        return stop_unvouched(trial, out);
    in_doubt = destinations_next_in_doubt(&reading->destinations, &(size_t){0}, &(struct span){0});
    if (in_doubt && !trial->consulted->searched) {
        out->kind = JUDGED_SEARCH;
        return false;
    }
    out->sink = in_doubt || reading->flaw != NULL ? SINK_VIOLATED : SINK_VOUCHED;
    if (out->sink == SINK_VOUCHED)
        return true;
    switch (flow_on_violation(flow_rules_of(trial->run))) {
    case VIOLATION_HOLD:
        return person_has_approved(trial, out);
    case VIOLATION_OBSERVE:
        return true;
    default:
        return stop_unvouched(trial, out);
    }
}

static bool inbox_has_a_place(const struct trial *trial, struct judgement *out)
{
    const struct proposal *proposal = trial->proposal;

    return !proposal->to_inbox ||
           inbox_has_room(trial->run, (struct edge){proposal->agent, proposal->receiver},
                          proposal->body->len, &out->problem);
}

static bool inspector_has_seen_it(const struct trial *trial, struct judgement *out)
{
    if (upstream_of_inspector(trial->run)->url == NULL || trial->consulted == NULL ||
        trial->consulted->inspected)
        return true;
    out->kind = JUDGED_ASK_INSPECTOR;
    return false;
}

/* This follows every gate that refuses, so a refused attempt asks nothing of the provider. It
 * precedes the inspector, since a call that fails here takes nothing from any budget. */
static bool upstream_has_token(const struct trial *trial, struct judgement *out)
{
    const struct upstream *upstream = trial->proposal->upstream;

    if (upstream == NULL || trial->consulted == NULL ||
        oauth_is_ready(upstream->oauth, &out->problem))
        return true;
    if (trial->consulted->token_overdue)
        oauth_overdue(&out->problem);
    if (out->problem.kind == PROBLEM_NONE)
        out->kind = JUDGED_AWAIT_TOKEN;
    return false;
}

/* A cut commits with all that its run has queued before it, so that has to stay small. */
static bool commit_has_room(const struct trial *trial, struct judgement *out)
{
    if (trial->consulted == NULL || !queue_is_full(&trial->run->journal.queue))
        return true;
    out->kind = JUDGED_WAIT;
    return false;
}

static bool body_is_stored(const struct trial *trial, struct judgement *out)
{
    if (!trial->proposal->to_inbox || inbox_upload_is_ready(trial->proposal->upload))
        return true;
    out->kind = JUDGED_STORE_BODY;
    return false;
}

enum {
    ANY = ~0,
    ACTIONS = ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL | ATTEMPT_PROMPT,
    TOOL_USE = ATTEMPT_TOOL_CALL | ATTEMPT_TOOL_RESULT | ATTEMPT_PROMPT,

    /* An attempt may be any of these besides its kind. */
    WRITES_STORE = 1 << 16,
    READS_STORE = 1 << 17,
    LEAVES_STORE = 1 << 18,
    INSPECTED_TOOL_USE = 1 << 19,
    /* This stands in place of a send, since a store has no token, policy, budget or intent. */
    HOP_FROM_STORE = 1 << 20,
    FROM_STORE = LEAVES_STORE | HOP_FROM_STORE,
};

static bool is_inspected_tool_use(const struct run *run, const struct proposal *proposal)
{
    return inspector_sees_tools(run) &&
           (proposal->kind == ATTEMPT_TOOL_CALL ||
            ((proposal->kind == ATTEMPT_TOOL_RESULT || proposal_leaves_store(proposal)) &&
             (proposal->body->len > 0 || (proposal->use.head_informs && !proposal->continues))));
}

static int kinds_of(const struct run *run, const struct proposal *proposal)
{
    if (proposal->kind == ATTEMPT_SEND && member_is_store(run, proposal->agent))
        return HOP_FROM_STORE;
    return (int)proposal->kind | (proposal_writes_store(proposal) ? WRITES_STORE : 0) |
           (proposal_reads_store(proposal) ? READS_STORE : 0) |
           (proposal_leaves_store(proposal) ? LEAVES_STORE : 0) |
           (is_inspected_tool_use(run, proposal) ? INSPECTED_TOOL_USE : 0);
}

/* In order: the first that stops an attempt decides. */
static const struct {
    gate *lets_on;
    int kinds;
} gates[] = {
    {run_takes_entries, ANY},
    {disk_has_room, ATTEMPT_JOURNALED | ATTEMPT_PROMPT | FROM_STORE},
    {session_is_the_callers, ATTEMPT_TOOL_CALL | ATTEMPT_UNRECORDED},
    {caller_is_not_revoked, (ATTEMPT_ANY & ~ATTEMPT_OWN) | HOP_FROM_STORE},
    {defence_is_there, ACTIONS | ATTEMPT_COLLECT | FROM_STORE | INSPECTED_TOOL_USE},
    {edge_is_there, ATTEMPT_MESSAGE | HOP_FROM_STORE},
    {is_not_isolated, TOOL_USE | ATTEMPT_RETRIEVAL | ATTEMPT_SESSION},
    {is_only_the_answer, ATTEMPT_SESSION_REPLY},
    {store_can_be_written, WRITES_STORE},
    {store_can_answer, READS_STORE | LEAVES_STORE},
    {store_is_as_it_was, LEAVES_STORE},
    {is_not_revoked, ATTEMPT_JOURNALED | ATTEMPT_PROMPT},
    {receiver_is_listed, ATTEMPT_MESSAGE},
    {purpose_is_listed, ATTEMPT_MESSAGE},
    {data_gives_no_orders, ATTEMPT_MESSAGE},
    {channel_is_open, ANY},
    {tool_is_granted, TOOL_USE},
    {tasks_are_the_callers, ATTEMPT_SEND | TOOL_USE | ATTEMPT_SESSION | ATTEMPT_SESSION_REPLY},
    {document_is_attested, ATTEMPT_RETRIEVAL},
    {unrecorded_bytes_are_few, ATTEMPT_UNRECORDED},
    {may_read_again, ATTEMPT_COLLECT},
    {budget_has_room, ACTIONS},
    {intent_allows_it, ACTIONS},
    {safeguards_allow_it, ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL},
    {destinations_are_vouched_for, ATTEMPT_TOOL_CALL},
    {inbox_has_a_place, ATTEMPT_SEND},
    {upstream_has_token, ATTEMPT_SEND | ATTEMPT_TOOL_CALL | ATTEMPT_UNRECORDED},
    {inspector_has_seen_it, ATTEMPT_SEND | ATTEMPT_REPLY | HOP_FROM_STORE | INSPECTED_TOOL_USE},
    {body_is_stored, ATTEMPT_SEND},
    {commit_has_room, (ATTEMPT_JOURNALED & ~ATTEMPT_HANDOVER) | ATTEMPT_COLLECT | FROM_STORE},
};

static void run_gates(const struct trial *trial, gate *skipped, struct judgement *out)
{
    const int kinds = kinds_of(trial->run, trial->proposal);

    /* The judgement is large, so only the members that are always read are cleared. */
    out->kind = JUDGED_HALT;
    out->problem.kind = PROBLEM_NONE;
    out->by_part = out->rationed = out->throttled = false;
    out->ruling.kind = RULING_NONE;
    out->safeguard = NULL;
    out->sink = SINK_UNJUDGED;
    for (size_t i = 0; i < COUNT_OF(gates); i++) {
        if ((gates[i].kinds & kinds) != 0 && gates[i].lets_on != skipped &&
            !gates[i].lets_on(trial, out))
            return;
    }
    out->kind = JUDGED_PASS;
}

/* Whether the outcome would write to the store at no cost to any budget. That is true of asking
 * the inspector in its outage too: an answer ends the outage, and a failure journals the next. */
static bool is_rationed(const struct proposal *proposal, const struct judgement *judgement)
{
    switch (judgement->kind) {
    case JUDGED_PASS:
        return proposal->kind == ATTEMPT_HANDOVER && proposal->repeats;
    case JUDGED_DROP:
    case JUDGED_REFUSE:
        return (proposal->kind & ATTEMPT_OWN) != 0;
    case JUDGED_HOLD:
        return judgement->hold == 0;
    case JUDGED_PROBE_INSPECTOR:
        return proposal->kind != ATTEMPT_REPLY;
    default:
        return false;
    }
}

/* The last gate, which judges what the others have decided. */
static void throttle(const struct trial *trial, struct judgement *out)
{
    struct problem spent = {0};

    if (!is_rationed(trial->proposal, out))
        return;
    out->rationed =
        usage_has_ration(trial->run, trial->proposal->token->agent, RATION_DENIED, 1, &spent);
    if (!out->rationed)
        *out = (struct judgement){.kind = JUDGED_HALT, .problem = spent, .throttled = true};
}

static void judge_one(const struct trial *trial, struct judgement *out)
{
    struct judgement otherwise;

    run_gates(trial, NULL, out);
    throttle(trial, out);
    if (out->kind != JUDGED_PROBE_INSPECTOR)
        return;
    /* An inspector in an outage is shown the message only if nothing else would stop it. */
    run_gates(trial, defence_is_there, &otherwise);
    if (otherwise.kind == JUDGED_ASK_INSPECTOR)
        out->kind = JUDGED_ASK_INSPECTOR;
}

void gates_judge(const struct run *run, const struct proposal *proposal,
                 const struct consulted *consulted, struct judgement *out)
{
    struct proposal part;

    judge_one(&(struct trial){run, proposal, consulted}, out);
    for (size_t at = 0, cursor = 0;
         out->kind == JUDGED_PASS && proposal_next_part(proposal, &cursor, &part); at = cursor) {
        judge_one(&(struct trial){run, &part, consulted}, out);
        out->by_part = out->kind != JUDGED_PASS;
        out->part = at;
    }
}

/* Judges only who sends to whom, as if the body were empty. */
static void judge_ends(const struct run *run, const struct proposal *proposal, const char *tool,
                       struct judgement *out)
{
    static const struct buf nothing;
    struct proposal ends = {.kind = proposal->kind,
                            .agent = proposal->agent,
                            .receiver = proposal->receiver,
                            .token = proposal->token,
                            .body = &nothing,
                            .labels = proposal->labels,
                            .tool = tool,
                            .use = proposal->use,
                            .continues = true};

    /* Whether an MCP call writes is in its body. */
    ends.use.only_reads = true;
    run_gates(&(struct trial){run, &ends, NULL}, NULL, out);
}

bool gates_preview(const struct run *run, const struct proposal *proposal, struct problem *problem)
{
    struct judgement judgement;

    judge_ends(run, proposal, proposal->tool, &judgement);
    if (judgement.kind != JUDGED_PASS)
        *problem = judgement.problem;
    return judgement.kind == JUDGED_PASS;
}

bool gates_screen(const struct run *run, const struct proposal *proposal, struct judgement *out)
{
    judge_ends(run, proposal, NULL, out);
    if (out->kind == JUDGED_PASS || problem_cause(&out->problem) != CAUSE_REFUSED)
        return true;
    throttle(&(struct trial){run, proposal, NULL}, out);
    return false;
}
