#include "proxy/relay/effects.h"

#include "proxy/defence/violators.h"
#include "proxy/intent/effects.h"
#include "proxy/relay/flow_effects.h"
#include "proxy/relay/safeguard_effects.h"
#include "proxy/run/intents.h"
#include "proxy/run/usage.h"

#include <inttypes.h>

enum {
    /* Some clients open a session for each call, so a journaled call pays for a handshake. */
    UNRECORDED_BYTES_PER_CALL = 4096
};

void effects_of_judging(struct run *run, const struct proposal *proposal,
                        const struct judgement *judgement)
{
    if (judgement->rationed)
        usage_take_ration(run, proposal->token->agent, RATION_DENIED, 1);
    if (judgement->throttled)
        usage_count_throttled(run, proposal->token->agent);
}

void effects_of_holding(struct run *run, const struct proposal *proposal,
                        const struct consulted *consulted, struct judgement *judgement)
{
    struct proposed_action proposed;

    flow_after_holding(run, proposal, judgement);
    if (judgement->hold == 0 && judgement->hold_kind == HOLD_CHECKPOINT) {
        judgement->hold = safeguard_open_checkpoint(run, judgement->safeguard);
    } else if (judgement->hold == 0) {
        proposal_action(run, proposal, &consulted->opinion, journal_clock_ms(), &proposed);
        judgement->hold =
            ruling_open_hold(intents_of(run), &proposed, &judgement->ruling, judgement->hold_kind);
    }
    problem_set(&judgement->problem, PROBLEM_HELD,
                "it has not run, and waits for a person as hold %" PRId64
                ": repeat it later, citing that id in Cordon-Held",
                judgement->hold);
}

static void apply_ruling(struct run *run, const struct proposal *proposal,
                         const struct consulted *consulted, const struct judgement *judgement)
{
    struct intents *intents = intents_of(run);
    bool could_act = intents_let_act(intents, proposal->agent);
    struct proposed_action proposed;

    proposal_action(run, proposal, &consulted->opinion, judgement->ruled_at, &proposed);
    ruling_apply(intents, &proposed, &judgement->ruling);
    violators_isolate(run);
    if (could_act && !intents_let_act(intents, proposal->agent))
        listeners_tell(run_watchers(run), NULL);
}

static bool bind_ids(struct run *run, const struct proposal *proposal)
{
    struct handle handle;
    enum id_use use;
    bool any = false;

    for (size_t cursor = 0; proposal_next_id(proposal, &cursor, &use, &handle);) {
        if (use == ID_DROPPED)
            bindings_remove(run, handle);
        else if (use == ID_TAKEN || use == ID_GIVEN)
            bindings_add(run, handle);
        else
            bindings_use(run, handle);
        any |= use != ID_USED && use != ID_NAMED;
    }
    return any;
}

static void charge(struct run *run, const struct proposal *proposal)
{
    int64_t cost[RESOURCE_COUNT];

    proposal_cost(proposal, cost);
    usage_charge(run, proposal->agent, cost);
    if (proposal->kind & ATTEMPT_UNRECORDED)
        usage_take_ration(run, proposal->agent, RATION_UNRECORDED,
                          (int64_t)proposal->unrecorded_bytes);
    else if (proposal->kind == ATTEMPT_TOOL_CALL)
        usage_take_ration(run, proposal->agent, RATION_UNRECORDED, -UNRECORDED_BYTES_PER_CALL);
}

bool effects_of_outcome(struct run *run, const struct proposal *proposal,
                        const struct consulted *consulted, const struct judgement *judgement)
{
    if (judgement->kind != JUDGED_PASS) {
        if (judgement->ruling.kind == RULING_DENY)
            apply_ruling(run, proposal, consulted, judgement);
        else if (judgement->safeguard != NULL)
            safeguard_after_refusal(run, proposal, judgement);
        return false;
    }
    charge(run, proposal);
    safeguards_after_pass(run, proposal);
    if (judgement->ruling.kind == RULING_ALLOW)
        apply_ruling(run, proposal, consulted, judgement);
    else if (proposal->kind == ATTEMPT_REPLY && intents_exist(intents_of(run)))
        intents_follow_stream(intents_of(run), proposal->agent, proposal->receiver,
                              journal_clock_ms());
    return bind_ids(run, proposal);
}
