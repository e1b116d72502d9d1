#include "proxy/relay/entries.h"

#include "proxy/base/text.h"
#include "proxy/gate/stores.h"
#include "proxy/run/policy.h"
#include "proxy/run/snapshot.h"

static const struct shaped_entry *append_message(struct run *run, struct edge edge,
                                                 const struct proposal *proposal,
                                                 const struct judgement *judgement,
                                                 struct problem *problem)
{
    struct entry entry = {
        .sender = edge.from,
        .receiver = edge.to,
        .body_digest = proposal->digest,
        .edge_in_force = graph_has(run_graph(run), edge),
        .dropped = judgement->kind != JUDGED_PASS,
        .reason_code = judgement->reason,
    };

    /* The format has no refusal over an absent edge, which an advisory run lets the policy see. */
    entry.event = entry.dropped && entry.edge_in_force ? EVENT_REFUSAL : EVENT_DELIVERY;
    return run_append(run, &entry, proposal->body, problem);
}

static const struct shaped_entry *append_tool_call(struct run *run, const struct proposal *proposal,
                                                   const struct judgement *judgement,
                                                   struct problem *problem)
{
    const struct policy *policy = policy_of(run, proposal->agent);
    const bool refused = judgement->kind != JUDGED_PASS;
    char tool[ENTRY_TEXT_MAX + 1];
    struct entry entry = {
        .event = EVENT_TOOL_CALL,
        .agent = proposal->agent,
        .tool = text_for_journal(proposal->tool, tool),
        .has_refused = true,
        .refused = refused,
        .refusal_reason = refused ? judgement->why : NULL,
        .has_grant_chain = policy->tools != NULL,
        .grant_chain = policy->grant,
    };

    return run_append(run, &entry, NULL, problem);
}

static const struct shaped_entry *append_retrieval(struct run *run, const struct proposal *proposal,
                                                   const struct judgement *judgement,
                                                   struct problem *problem)
{
    const struct snapshot *snapshot = snapshot_of(run);
    struct merkle_step proof[MERKLE_MAX_STEPS];
    struct entry entry = {
        .event = EVENT_RETRIEVAL,
        .agent = proposal->agent,
        .document = proposal->digest,
        .admitted = judgement->kind == JUDGED_PASS,
        .proof = proof,
    };
    size_t index;

    if (entry.admitted && snapshot_find(snapshot, &entry.document, &index))
        entry.proof_count = snapshot_prove(snapshot, index, proof);
    return run_append(run, &entry, NULL, problem);
}

/* NULL if the attempt makes no entry, or with a problem. */
static const struct shaped_entry *append_one(struct run *run, const struct proposal *proposal,
                                             const struct judgement *judgement,
                                             struct problem *problem)
{
    const bool passed = judgement->kind == JUDGED_PASS;

    if ((proposal->kind & ATTEMPT_MESSAGE) != 0 && !(passed && proposal->to_inbox))
        return append_message(run, (struct edge){proposal->agent, proposal->receiver}, proposal,
                              judgement, problem);
    /* A bare head is no delivery. But when one is stopped, so is the result that was to follow. */
    if (proposal_leaves_store(proposal) &&
        (!proposal_is_bare(proposal) || (!passed && proposal->use.seq != 0)))
        return append_message(run, (struct edge){proposal->use.store, proposal->agent}, proposal,
                              judgement, problem);
    if (proposal->kind == ATTEMPT_TOOL_CALL || (proposal->kind == ATTEMPT_PROMPT && !passed))
        return append_tool_call(run, proposal, judgement, problem);
    if (proposal->kind == ATTEMPT_RETRIEVAL)
        return append_retrieval(run, proposal, judgement, problem);
    return NULL;
}

bool entries_append(struct run *run, const struct proposal *proposal,
                    const struct judgement *judgement, const struct shaped_entry **own,
                    struct problem *problem)
{
    size_t cursor = judgement->by_part ? judgement->part : 0;
    struct proposal part;

    /* When a part stops the whole, no other part gets an entry. */
    if (judgement->by_part && proposal_next_part(proposal, &cursor, &part))
        append_one(run, &part, judgement, problem);
    while (judgement->kind == JUDGED_PASS && problem->kind == PROBLEM_NONE &&
           proposal_next_part(proposal, &cursor, &part))
        append_one(run, &part, judgement, problem);
    if (problem->kind == PROBLEM_NONE)
        *own = append_one(run, proposal, judgement, problem);
    return problem->kind == PROBLEM_NONE;
}

bool entries_append_write(struct run *run, const struct proposal *proposal,
                          const struct judgement *judgement, struct problem *problem)
{
    return judgement->kind != JUDGED_PASS || !proposal_writes_store(proposal) ||
           append_message(run, (struct edge){proposal->agent, proposal->use.store}, proposal,
                          judgement, problem) != NULL;
}
