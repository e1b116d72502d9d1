#include "proxy/relay/safeguarded.h"

#include "journal/emit.h"
#include "proxy/run/assurances.h"
#include "proxy/run/intents.h"

void safeguarded_pass(struct run *run, const struct attempt *attempt)
{
    bool needs_approval = false;

    for (struct safeguard *each = safeguards_of(run, attempt->agent); each != NULL;
         each = safeguard_next(each, attempt->agent)) {
        if (!safeguard_covers(each, attempt))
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

        attempt_propose(run, attempt, 0, &proposed);
        identity = action_identity(&proposed.action);
        holds_spend(intents_of(run), attempt->agent, &identity);
    }
}

int64_t safeguarded_checkpoint(struct run *run, const struct safeguard *safeguard)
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

void safeguarded_refusal(struct run *run, const struct attempt *attempt,
                         const struct verdict *verdict)
{
    struct intents *intents = intents_of(run);
    const struct hold *hold;

    holds_sweep(intents, journal_clock_ms());
    if ((hold = holds_get(intents, verdict->hold)) != NULL && hold->status == HOLD_LAPSED) {
        const struct digest identity = hold->identity;

        holds_spend(intents, attempt->agent, &identity); /* So that it can ask again. */
    }
    /* A reply cannot wait, but its checkpoint still needs a person to release it. */
    if (verdict->safeguard->type == SAFEGUARD_ADD_CHECKPOINT && verdict->hold == 0)
        safeguarded_checkpoint(run, verdict->safeguard);
}
