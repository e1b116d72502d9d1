#include "proxy/relay/safeguard_effects.h"

#include "journal/emit.h"
#include "proxy/run/assurances.h"
#include "proxy/run/intents.h"

void safeguards_after_pass(struct run *run, const struct proposal *proposal)
{
    bool needs_approval = false;

    for (struct safeguard *each = safeguards_of(run, proposal->agent); each != NULL;
         each = safeguard_next(each, proposal->agent)) {
        if (!safeguard_covers(each, proposal))
            continue;
        needs_approval |= each->type == SAFEGUARD_REQUIRE_HUMAN_APPROVAL;
        if (each->type == SAFEGUARD_ADD_CHECKPOINT) {
            each->choice.used++;
            safeguard_save(run, each);
        }
    }
    if (needs_approval) {
        struct proposed_action proposed;
        struct digest identity;

        proposal_action(run, proposal, NULL, 0, &proposed);
        identity = action_identity(&proposed.action);
        holds_spend(intents_of(run), proposal->agent, &identity);
    }
}

int64_t safeguard_open_checkpoint(struct run *run, const struct safeguard *safeguard)
{
    const struct hold model = {.kind = HOLD_CHECKPOINT,
                               .agent = safeguard->assurance->target,
                               .identity = safeguard_identity(safeguard)};
    struct buf subject = {0};

    emit_open(&subject, NULL, '{');
    emit_string(&subject, "assessmentId", safeguard->assurance->id);
    emit_string(&subject, "safeguardId", safeguard->id);
    emit_int(&subject, "after", safeguard->choice.allowance);
    emit_close(&subject, '}');
    return holds_open(intents_of(run), model, &subject, journal_clock_ms());
}

void safeguard_after_refusal(struct run *run, const struct proposal *proposal,
                             const struct judgement *judgement)
{
    struct intents *intents = intents_of(run);
    const struct hold *hold;

    holds_sweep(intents, proposal->agent, journal_clock_ms());
    if ((hold = holds_get(intents, judgement->hold)) != NULL && hold->status == HOLD_LAPSED) {
        const struct digest identity = hold->identity;

        holds_spend(intents, proposal->agent, &identity); /* The agent may then ask again. */
    }
    /* A reply cannot wait, but its checkpoint still needs a person to release it. */
    if (judgement->safeguard->type == SAFEGUARD_ADD_CHECKPOINT && judgement->hold == 0)
        safeguard_open_checkpoint(run, judgement->safeguard);
}
