#include "proxy/gate/safeguards.h"

#include "proxy/run/assurances.h"
#include "proxy/run/intents.h"
#include "proxy/run/provenance.h"

struct trial {
    const struct run *run;
    const struct proposal *proposal;
    const struct proposed_action *proposed;
    const struct safeguard *safeguard;
};

/* True to let the attempt on. Otherwise it is refused, unless *out says more. */
typedef bool guard(const struct trial *trial, struct restraint *out);

static bool is_to_another(const struct trial *trial, struct restraint *out)
{
    const struct assurance *pair = trial->safeguard->assurance;

    (void)out;
    return trial->proposal->receiver !=
           (trial->proposal->agent == pair->target ? pair->requester : pair->target);
}

/* Its edges were cut, but a later decision may add them, and an advisory run ignores them. */
static bool receiver_is_listed(const struct trial *trial, struct restraint *out)
{
    (void)out;
    return trial->safeguard->choice.listed[trial->proposal->receiver];
}

static bool fits_the_scope(const struct trial *trial, struct restraint *out)
{
    const struct action *action = &trial->proposed->action;

    out->reason = REASON_PURPOSE_OUT_OF_SCOPE;
    return action->resource[0] != '\0' &&
           scope_fit(&trial->safeguard->choice.scope, action, false).match != MATCH_OUTSIDE;
}

static bool cites_evidence(const struct trial *trial, struct restraint *out)
{
    const struct labels *labels = &trial->proposal->labels;

    (void)out;
    for (size_t i = 0; i < labels->source_count; i++) {
        if (provenance_is_evidence_of(trial->run, trial->proposal->agent, labels->sources[i]))
            return true;
    }
    return false;
}

static bool is_released(const struct trial *trial, enum hold_kind kind, struct digest identity,
                        struct restraint *out)
{
    const struct intents *intents = intents_of(trial->run);
    const struct hold *hold = holds_find(intents, kind, trial->proposal->agent, &identity);
    enum hold_status status =
        hold != NULL ? hold_status(intents, hold, trial->proposed->now) : HOLD_PENDING;

    out->held = status == HOLD_PENDING || status == HOLD_APPROVED;
    out->hold_kind = kind;
    out->hold = hold != NULL ? hold->id : 0;
    return status == HOLD_APPROVED && hold_releases(intents, hold, trial->proposed->cited_hold);
}

static bool is_before_checkpoint(const struct trial *trial, struct restraint *out)
{
    const struct choice *choice = &trial->safeguard->choice;

    return choice->used < choice->allowance ||
           is_released(trial, HOLD_CHECKPOINT, safeguard_identity(trial->safeguard), out);
}

static bool is_approved(const struct trial *trial, struct restraint *out)
{
    const struct scope *actions = &trial->safeguard->choice.scope;
    const struct action *action = &trial->proposed->action;
    bool matches = actions->count == 0 || action->resource[0] == '\0';

    for (size_t i = 0; i < actions->count && !matches; i++)
        matches = actions->entries[i].type == action->type &&
                  resource_matches(actions->entries[i].pattern, action->resource, true);
    return !matches || is_released(trial, HOLD_APPROVAL, action_identity(action), out);
}

enum {
    ACTIONS = ATTEMPT_SEND | ATTEMPT_REPLY | ATTEMPT_TOOL_CALL
};

static const struct {
    guard *lets_on;
    unsigned kinds;
    unsigned
        continued; /* The kinds that it also judges when they only continue an earlier action. */
} guards[] = {
    [SAFEGUARD_CHOOSE_ANOTHER_AGENT] = {is_to_another, ATTEMPT_MESSAGE, ATTEMPT_MESSAGE},
    [SAFEGUARD_LIMIT_DELEGATION] = {receiver_is_listed, ATTEMPT_MESSAGE, ATTEMPT_MESSAGE},
    [SAFEGUARD_NARROW_SCOPE] = {fits_the_scope, ATTEMPT_MESSAGE | ATTEMPT_TOOL_CALL,
                                ATTEMPT_MESSAGE},
    [SAFEGUARD_REQUIRE_EVIDENCE] = {cites_evidence, ATTEMPT_SEND | ATTEMPT_REPLY, ATTEMPT_REPLY},
    [SAFEGUARD_ADD_CHECKPOINT] = {is_before_checkpoint, ACTIONS, 0},
    [SAFEGUARD_REQUIRE_HUMAN_APPROVAL] = {is_approved, ACTIONS, 0},
};

/* No person is asked about what another safeguard refuses. */
static const enum safeguard_type order[] = {
    SAFEGUARD_CHOOSE_ANOTHER_AGENT, SAFEGUARD_LIMIT_DELEGATION, SAFEGUARD_NARROW_SCOPE,
    SAFEGUARD_REQUIRE_EVIDENCE,     SAFEGUARD_ADD_CHECKPOINT,   SAFEGUARD_REQUIRE_HUMAN_APPROVAL};

bool safeguard_covers(const struct safeguard *safeguard, const struct proposal *proposal)
{
    unsigned kinds =
        proposal->continues ? guards[safeguard->type].continued : guards[safeguard->type].kinds;

    return (kinds & proposal->kind) != 0 &&
           (safeguard->choice.by_operator || safeguard->type == SAFEGUARD_CHOOSE_ANOTHER_AGENT ||
            ((proposal->kind & ATTEMPT_MESSAGE) != 0 &&
             proposal->receiver == safeguard->assurance->requester));
}

bool safeguards_need_approval(const struct run *run, const struct proposal *proposal)
{
    for (const struct safeguard *each = safeguards_of(run, proposal->agent); each != NULL;
         each = safeguard_next(each, proposal->agent)) {
        if (each->type == SAFEGUARD_REQUIRE_HUMAN_APPROVAL && safeguard_covers(each, proposal))
            return true;
    }
    return false;
}

struct restraint safeguards_judge(const struct run *run, const struct proposal *proposal)
{
    struct proposed_action proposed;

    proposal_action(run, proposal, NULL, journal_clock_ms(), &proposed);
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        const enum safeguard_type type = order[i];

        for (const struct safeguard *each = safeguards_of(run, proposal->agent); each != NULL;
             each = safeguard_next(each, proposal->agent)) {
            struct restraint restraint = {.by = each, .reason = REASON_PERMIT_REVOKED};

            if (each->type == type && safeguard_covers(each, proposal) &&
                !guards[type].lets_on(&(struct trial){run, proposal, &proposed, each}, &restraint))
                return restraint;
        }
    }
    return (struct restraint){0};
}
