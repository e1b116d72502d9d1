#include "proxy/relay/effects.h"

#include "proxy/defence/violators.h"
#include "proxy/flow/lineage.h"
#include "proxy/gate/stores.h"
#include "proxy/intent/effects.h"
#include "proxy/relay/flow_effects.h"
#include "proxy/relay/safeguard_effects.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"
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
                ": repeat it later; unless it is an MCP call, cite that id in Cordon-Held",
                judgement->hold);
}

static void apply_ruling(struct run *run, const struct proposed_action *proposed,
                         const struct ruling *ruling, const struct movement *movement)
{
    struct intents *intents = intents_of(run);
    bool could_act = intents_let_act(intents, proposed->agent);

    ruling_apply(intents, proposed, ruling, movement);
    violators_isolate(run);
    if (could_act && !intents_let_act(intents, proposed->agent))
        listeners_tell(run_watchers(run), NULL);
}

/* Every delivery hands lineage on here. `movement` is that of an allowed action, or NULL. */
static bool hand_on(struct run *run, const struct proposal *proposal,
                    const struct movement *movement, int64_t now, int64_t seq)
{
    const struct tool_use *use = &proposal->use;
    struct cargo cargo = {.is_reply = proposal->kind == ATTEMPT_REPLY, .now = now};
    struct edge edge = {proposal->agent, proposal->receiver};

    if (proposal->kind & ATTEMPT_MESSAGE)
        cargo.movement = movement;
    else if (proposal_writes_store(proposal))
        edge = (struct edge){proposal->agent, use->store};
    else if (proposal_leaves_store(proposal) && !proposal_is_bare(proposal))
        edge = (struct edge){use->store, proposal->agent};
    else
        return false;
    /* A waiting message gives its origin when it is sent, and its exposure when it is read. */
    if (proposal->kind == ATTEMPT_HANDOVER)
        cargo.exposure = proposal->exposure;
    else if (!proposal->to_inbox)
        cargo.exposure = exposure_since(run, edge.from, proposal->began);
    return lineage_hand_on(run, edge, &cargo, seq);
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
                        const struct consulted *consulted, const struct judgement *judgement,
                        int64_t seq)
{
    const bool passed = judgement->kind == JUDGED_PASS;
    const bool is_ruled = judgement->ruling.kind == (passed ? RULING_ALLOW : RULING_DENY);
    const int64_t now = is_ruled ? judgement->ruled_at : journal_clock_ms();
    const int64_t last = run_entry_count(run) - 1;
    struct proposed_action proposed;
    struct movement movement;
    bool wrote = false;

    flow_after_outcome(run, proposal, judgement, seq);
    if (passed && !member_is_store(run, proposal->agent)) {
        charge(run, proposal);
        safeguards_after_pass(run, proposal);
    } else if (!is_ruled && judgement->safeguard != NULL) {
        safeguard_after_refusal(run, proposal, judgement);
    }
    if (is_ruled) {
        proposal_action(run, proposal, &consulted->opinion, now, &proposed);
        movement = ruling_record(intents_of(run), &proposed, &judgement->ruling);
    }
    if (passed) {
        /* A request was written before its call could expose the agent, so it goes first. */
        wrote = hand_on(run, proposal, is_ruled ? &movement : NULL, now,
                        proposal->kind & ATTEMPT_MESSAGE ? seq : last);
        wrote |= flow_after_pass(run, proposal, proposal->kind & ATTEMPT_INBOUND ? last : seq);
    }
    if (is_ruled)
        apply_ruling(run, &proposed, &judgement->ruling, &movement);
    return passed && (bind_ids(run, proposal) || wrote);
}
