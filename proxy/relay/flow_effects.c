#include "proxy/relay/flow_effects.h"

#include "proxy/flow/lineage.h"
#include "proxy/flow/violations.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"

static struct violation violation_of(const struct proposal *proposal)
{
    return (struct violation){proposal->agent, proposal->tool, proposal->reading};
}

/* An isolated agent's words reach no tool, and must not fill the table. */
static void taint_arguments(struct run *run, const struct proposal *proposal,
                            const struct judgement *judgement)
{
    if (proposal->reading == NULL || exposure_since(run, proposal->agent, proposal->began) == 0 ||
        run_isolates(run, proposal->agent) || proposal->token->revoked)
        return;
    taint_add(run, &proposal->reading->other_values, vouches_time(run));
    if (judgement->sink != SINK_VOUCHED)
        taint_add(run, &proposal->reading->named_values, vouches_time(run));
}

void flow_after_holding(struct run *run, const struct proposal *proposal,
                        struct judgement *judgement)
{
    const struct violation violation = violation_of(proposal);

    if (judgement->hold != 0)
        return;
    taint_arguments(run, proposal, judgement);
    if (judgement->hold_kind == HOLD_FLOW)
        judgement->hold = violation_hold(run, &violation);
}

/* An approval passes one call. After a lapse the agent may ask again, and a rejection stands. */
static void conclude_violation(struct run *run, const struct proposal *proposal,
                               const struct judgement *judgement, int64_t seq)
{
    const struct violation violation = violation_of(proposal);
    const bool passed = judgement->kind == JUDGED_PASS;
    struct intents *intents = intents_of(run);
    const struct hold *hold;

    if (flow_on_violation(flow_rules_of(run)) != VIOLATION_HOLD) {
        violation_record(run, &violation, seq, passed);
        return;
    }
    holds_sweep(intents, proposal->agent, journal_clock_ms());
    hold = holds_find(intents, HOLD_FLOW, proposal->agent, &proposal->reading->identity);
    if (hold != NULL && (passed || hold->status == HOLD_LAPSED))
        holds_spend(intents, proposal->agent, &proposal->reading->identity);
}

static bool use_tool(struct run *run, uint32_t agent, const char *tool, int64_t seq)
{
    return tool != NULL && flow_trust(flow_rules_of(run), tool) == RESULTS_UNTRUSTED &&
           exposure_begin(run, agent, seq, tool);
}

/* The call has exposed its agent already, unless that was restarted while it ran. */
static bool take_result(struct run *run, const struct proposal *proposal, int64_t seq)
{
    const struct tool_use *use = &proposal->use;
    bool wrote = use_tool(run, proposal->agent, use->name, seq);
    struct proposal part;

    for (size_t cursor = 0; proposal_next_part(proposal, &cursor, &part);)
        wrote |= part.kind == ATTEMPT_RETRIEVAL
                     ? exposure_begin(run, proposal->agent, seq, "retrieval")
                     : use_tool(run, proposal->agent, part.tool, seq);
    if (proposal->statement.text.len > 0 && !(use->at_store && exposure_of(run, use->store) != 0))
        wrote |= vouches_add(run, &proposal->statement.text, &proposal->statement.digest);
    /* If another result has just exposed the agent, a crash must not leave it clean with this. */
    return wrote || exposure_is_newer(run, proposal->agent, proposal->began);
}

void flow_after_outcome(struct run *run, const struct proposal *proposal,
                        const struct judgement *judgement, int64_t seq)
{
    taint_arguments(run, proposal, judgement);
    if (judgement->sink == SINK_VIOLATED)
        conclude_violation(run, proposal, judgement, seq);
}

bool flow_after_pass(struct run *run, const struct proposal *proposal, int64_t seq)
{
    if (flow_rules_of(run) == NULL)
        return false;
    switch (proposal->kind) {
    case ATTEMPT_SEND:
        return proposal->statement.text.len > 0 && member_is_principal(run, proposal->agent) &&
               vouches_add(run, &proposal->statement.text, &proposal->statement.digest);
    case ATTEMPT_TOOL_CALL:
        return use_tool(run, proposal->agent, proposal->tool, seq);
    case ATTEMPT_RETRIEVAL:
        return exposure_begin(run, proposal->agent, seq, "retrieval");
    case ATTEMPT_TOOL_RESULT:
    case ATTEMPT_SESSION_REPLY:
        return take_result(run, proposal, seq);
    default:
        return false;
    }
}
