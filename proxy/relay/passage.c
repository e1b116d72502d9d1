#include "proxy/relay/passage.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/defence/violators.h"
#include "proxy/intent/effects.h"
#include "proxy/relay/evaluation.h"
#include "proxy/relay/safeguarded.h"
#include "proxy/run/assurances.h"
#include "proxy/run/intents.h"
#include "proxy/run/policy.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/usage.h"

#include <inttypes.h>

static void halt(struct passage *passage, const struct problem *problem)
{
    passage->verdict = (struct verdict){.kind = VERDICT_HALT, .problem = *problem};
    passage->seq = 0;
}

bool passage_prepare(struct passage *passage, struct call *call, const struct buf *headers)
{
    const struct request *request = call->request;

    passage->run = call->run;
    passage->attempt.agent = call->token->agent;
    passage->attempt.token = call->token;
    passage->attempt.body = &request->body;
    passage->wrapping =
        (struct wrapping){request->method, call->path.rest, request->query, headers};
    labels_read(&passage->attempt.labels, headers, call->run, &call->problem);
    return call->problem.kind == PROBLEM_NONE &&
           path_stays_inside(call->path.rest, request->query, &call->problem);
}

/* An entry, with the memory that it points to. */
struct drawn_entry {
    struct entry entry;
    char tool[ENTRY_TEXT_MAX + 1];
    struct merkle_step proof[MERKLE_MAX_STEPS];
};

static void draw_message(const struct passage *passage, struct entry *entry)
{
    const struct attempt *attempt = &passage->attempt;

    entry->sender = attempt->agent;
    entry->receiver = attempt->receiver;
    entry->body_digest = attempt->digest;
    entry->edge_in_force =
        graph_has(run_graph(passage->run), (struct edge){attempt->agent, attempt->receiver});
    /* The format has no refusal over an absent edge, which an advisory run lets the policy see. */
    entry->event =
        passage_passed(passage) || !entry->edge_in_force ? EVENT_DELIVERY : EVENT_REFUSAL;
    entry->dropped = !passage_passed(passage);
    entry->reason_code = passage->verdict.reason;
}

static void draw_tool_call(const struct passage *passage, struct drawn_entry *out)
{
    const struct policy *policy = policy_of(passage->run, passage->attempt.agent);
    struct entry *entry = &out->entry;

    entry->event = EVENT_TOOL_CALL;
    entry->tool = text_for_journal(passage->attempt.tool, out->tool);
    entry->has_refused = true;
    entry->refused = !passage_passed(passage);
    entry->refusal_reason = entry->refused ? passage->verdict.why : NULL;
    entry->has_grant_chain = policy->tools != NULL;
    entry->grant_chain = policy->grant;
}

static void draw_retrieval(const struct passage *passage, struct drawn_entry *out)
{
    const struct snapshot *snapshot = snapshot_of(passage->run);
    struct entry *entry = &out->entry;
    size_t index;

    entry->event = EVENT_RETRIEVAL;
    entry->document = passage->attempt.digest;
    entry->admitted = passage_passed(passage);
    entry->proof = out->proof;
    if (entry->admitted && snapshot_find(snapshot, &entry->document, &index))
        entry->proof_count = snapshot_prove(snapshot, index, out->proof);
}

static void apply_ruling(const struct passage *passage)
{
    struct run *run = passage->run;
    struct proposed_action proposed;
    bool was_open = intents_let_act(intents_of(run), passage->attempt.agent);

    attempt_propose(run, &passage->attempt, passage->verdict.at, &proposed);
    ruling_apply(intents_of(run), &proposed, &passage->verdict.ruling);
    violators_isolate(run);
    if (was_open && !intents_let_act(intents_of(run), passage->attempt.agent))
        listeners_tell(run_watchers(run), NULL);
}

static void hold(struct passage *passage)
{
    const struct attempt *attempt = &passage->attempt;
    struct verdict *verdict = &passage->verdict;
    struct intents *intents = intents_of(passage->run);
    struct proposed_action proposed;

    if (verdict->hold == 0 && !holds_have_room(intents, attempt->agent))
        problem_set(&verdict->problem, PROBLEM_THROTTLED,
                    "too many of this agent's actions wait for a person");
    else if (verdict->hold == 0 &&
             usage_allows_attempt(passage->run, attempt->agent, &verdict->problem)) {
        attempt_propose(passage->run, attempt, journal_clock_ms(), &proposed);
        verdict->hold =
            verdict->hold_kind == HOLD_CHECKPOINT
                ? safeguarded_checkpoint(passage->run, verdict->safeguard)
                : ruling_open_hold(intents, &proposed, &verdict->ruling, verdict->hold_kind);
    }
    problem_set(&verdict->problem, PROBLEM_HELD,
                "it has not run, and waits for a person as hold %" PRId64
                ": repeat it later, citing that id in Cordon-Held",
                verdict->hold);
}

static void append(struct passage *passage)
{
    const struct attempt *attempt = &passage->attempt;
    bool message = (attempt->kind & ATTEMPT_MESSAGE) != 0;
    const struct shaped_entry *shaped;
    struct problem problem = {0};
    struct drawn_entry drawn;

    drawn.entry = (struct entry){.agent = attempt->agent};
    if (message)
        draw_message(passage, &drawn.entry);
    else if (attempt->kind == ATTEMPT_TOOL_CALL)
        draw_tool_call(passage, &drawn);
    else
        draw_retrieval(passage, &drawn);
    if ((shaped = run_append(passage->run, &drawn.entry, message ? attempt->body : NULL,
                             &problem)) == NULL) {
        halt(passage, &problem);
        return;
    }
    passage->seq = drawn.entry.seq;
    passage->entry = shaped->digest;
    if (passage->receipt != NULL)
        emit_entry(passage->receipt, shaped);
    if (passage_passed(passage))
        passage_charge(passage);
    else if (passage->verdict.ruling.kind == RULING_DENY)
        apply_ruling(passage);
    else if (passage->verdict.safeguard != NULL)
        safeguarded_refusal(passage->run, attempt, &passage->verdict);
}

void passage_charge(const struct passage *passage)
{
    int64_t cost[RESOURCE_COUNT];

    attempt_cost(&passage->attempt, cost);
    usage_charge(passage->run, passage->attempt.agent, cost);
    if (safeguards_of(passage->run, passage->attempt.agent) != NULL)
        safeguarded_pass(passage->run, &passage->attempt);
    if (passage->verdict.ruling.kind == RULING_ALLOW)
        apply_ruling(passage);
    else if (passage->attempt.kind == ATTEMPT_REPLY && intents_exist(intents_of(passage->run)))
        intents_follow_stream(intents_of(passage->run), passage->attempt.agent,
                              passage->attempt.receiver, journal_clock_ms());
}

void passage_record(struct passage *passage)
{
    struct attempt *attempt = &passage->attempt;
    struct problem problem = {0};

    passage->seq = 0;
    gates_judge(passage->run, attempt, &passage->verdict);
    if (passage->verdict.kind == VERDICT_HOLD)
        hold(passage);
    if (passage->verdict.kind > VERDICT_REFUSE || (attempt->kind & ATTEMPT_JOURNALED) == 0)
        return;
    if (!passage_passed(passage) && (attempt->kind & ATTEMPT_OWN) != 0 &&
        !usage_allows_attempt(passage->run, attempt->agent, &problem)) {
        halt(passage, &problem);
        return;
    }
    if (attempt->kind & (ATTEMPT_SEND | ATTEMPT_REPLY))
        attempt->digest = digest_of(attempt->body->data, attempt->body->len);
    if (!passage_passed(passage) || !passage->deferred)
        append(passage);
}

static void committed(struct waiter *waiter, bool on_disk)
{
    struct passage *passage = CONTAINER_OF(waiter, struct passage, waiter);
    struct problem problem = {0};

    if (!on_disk && !run_is_open(passage->run, &problem))
        halt(passage, &problem);
    passage->done(passage);
}

static void consulted(void *owner, const struct problem *problem)
{
    struct passage *passage = owner;

    if (passage->verdict.kind == VERDICT_NEED_INSPECTOR) {
        passage->attempt.probed = true;
        passage->attempt.inspected = !passage->verdict.probe;
    }
    if (problem == NULL) {
        passage_start(passage);
        return;
    }
    halt(passage, problem);
    passage->done(passage);
}

/* An answer ends an outage, and the next failure journals another at no cost to any budget. So an
 * agent's retries in an outage are rationed like its denied attempts. */
static bool may_inspect(struct passage *passage)
{
    return !passage->verdict.in_outage || passage->attempt.kind == ATTEMPT_REPLY ||
           usage_allows_attempt(passage->run, passage->attempt.agent, &passage->verdict.problem);
}

void passage_start(struct passage *passage)
{
    passage_record(passage);
    passage->waiter.done = committed;
    if (passage->verdict.kind == VERDICT_NEED_EVALUATOR) {
        passage->attempt.opinion = &passage->opinion;
        if (evaluation_start(passage->run, &passage->attempt, &passage->opinion, consulted, passage,
                             &passage->verdict.problem))
            return;
        passage->verdict.kind = VERDICT_HALT;
        if (passage->verdict.problem.kind == PROBLEM_NONE)
            passage_record(passage);
    }
    if (passage->verdict.kind == VERDICT_NEED_INSPECTOR) {
        if (may_inspect(passage) &&
            inspection_start(passage->run, &passage->attempt,
                             passage->verdict.probe ? NULL : &passage->wrapping, consulted, passage,
                             &passage->verdict.problem))
            return;
        passage->verdict.kind = VERDICT_HALT;
    }
    if (passage->seq != 0 || passage->follows_entries)
        queue_sync(run_queue(passage->run), &passage->waiter);
    else
        passage->done(passage);
}

struct entry_tag passage_tag(const struct passage *passage)
{
    struct entry_tag tag;

    snprintf(tag.seq, sizeof tag.seq, "%" PRId64, passage->seq);
    digest_format(&passage->entry, tag.digest);
    return tag;
}

void passage_announce(const struct passage *passage, struct request *request, bool is_reply)
{
    struct entry_tag tag = passage_tag(passage);

    if (passage->verdict.kind == VERDICT_HOLD && passage->verdict.hold != 0) {
        snprintf(tag.seq, sizeof tag.seq, "%" PRId64, passage->verdict.hold);
        request_add_header(request, "Cordon-Held", tag.seq);
    }
    if (passage->seq == 0)
        return;
    request_add_header(request, is_reply ? "Cordon-Reply-Seq" : "Cordon-Seq", tag.seq);
    request_add_header(request, is_reply ? "Cordon-Reply-Entry" : "Cordon-Entry", tag.digest);
}
