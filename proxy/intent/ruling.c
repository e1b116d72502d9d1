#include "proxy/intent/ruling.h"

#include "proxy/flow/lineage.h"
#include "proxy/intent/swarm.h"
#include "proxy/intent/trust.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct fit flagged = {MATCH_BOUNDARY, 0.2};

bool intents_concern(const struct intents *intents, uint32_t agent)
{
    return intent_of(intents, agent) != NULL ||
           memchr(intents->rules.needs_contract, true, ACTION_TYPE_COUNT) != NULL;
}

bool intents_let_act(const struct intents *intents, uint32_t agent)
{
    const struct intent *intent = intent_of(intents, agent);

    return intent == NULL ||
           (intent->contract.status == CONTRACT_BOUND && !intent->trajectory.sealed);
}

bool intents_suspend(const struct intents *intents, uint32_t agent)
{
    const struct intent *intent = intent_of(intents, agent);

    return intent != NULL &&
           (intent->contract.status == CONTRACT_SUSPENDED || intent->trajectory.sealed);
}

static void follow_hold(const struct intents *intents, const struct proposed_action *proposed,
                        const struct hold *hold, struct ruling *out)
{
    enum hold_status status = hold_status(intents, hold, proposed->now);

    if (status == HOLD_APPROVED && hold_releases(intents, hold, proposed->cited_hold)) {
        out->fit = flagged;
    } else if (status == HOLD_REJECTED) {
        out->fit = (struct fit){MATCH_OUTSIDE, 0.9};
        out->scope = SCOPE_DECIDED_BEFORE;
    } else {
        out->scope = SCOPE_HELD;
        out->hold = hold->id;
        out->breaches = status == HOLD_LAPSED ? BREACH_LAPSE : 0;
    }
}

/* False when the evaluator has to be asked first. */
static bool decide_scope(const struct intents *intents, const struct intent *intent,
                         const struct proposed_action *proposed, struct ruling *out)
{
    const struct scope *scope = &intent->terms.scope;
    const struct opinion *opinion = proposed->opinion;
    const struct hold *hold;
    struct digest identity;

    out->scope = SCOPE_DECIDED;
    out->fit = scope_fit(scope, &proposed->action, out->traits.classification >= CLASS_RESTRICTED);
    if (out->fit.match != MATCH_OUTSIDE || !scope->has_descriptions ||
        scope_excludes(scope, &proposed->action))
        return true;
    identity = action_identity(&proposed->action);
    if ((hold = holds_find(intents, HOLD_SCOPE, proposed->agent, &identity)) != NULL)
        follow_hold(intents, proposed, hold, out);
    else if (opinion == NULL || !opinion->asked || opinion->revision != intent->revision)
        return false;
    else if (opinion->given && opinion->confidence >= intents->rules.confidence_floor)
        out->fit = opinion->fit;
    else if (opinion->given && opinion->fit.match == MATCH_WITHIN)
        out->fit = flagged;
    else
        out->scope = SCOPE_HELD;
    return true;
}

static void apply_norms(const struct rules *rules, const struct proposed_action *proposed,
                        struct ruling *out)
{
    double highest = -1;

    for (size_t i = 0; i < rules->norm_count; i++) {
        if (!norm_applies(&rules->norms[i], proposed->agent, &proposed->action))
            continue;
        out->breaches |= rules->norms[i].vetoes ? BREACH_VETO : 0;
        highest = fmax(highest, rules->norms[i].risk);
    }
    if (highest >= 0)
        out->risk = highest;
}

struct movement action_movement(const struct intents *intents, const struct intent *intent,
                                const struct proposed_action *proposed, const struct traits *traits)
{
    return movement_of(lineage_marks(intents->lineages), intent->agent, &intent->footprint->carried,
                       &proposed->action, traits, proposed->now);
}

/* Analyses the swarm as it would be if the action had run. */
static bool would_be_suspended(const struct intents *intents, const struct intent *intent,
                               const struct proposed_action *proposed, const struct traits *traits)
{
    const struct movement movement = action_movement(intents, intent, proposed, traits);
    struct footprint footprint = *intent->footprint;
    struct intent copy = *intent;
    struct swarm swarm;

    copy.footprint = &footprint;
    footprint.links = (struct buf){0};
    buf_add(&footprint.links, buf_text(&intent->footprint->links), intent->footprint->links.len);
    footprint_follow(&footprint, &proposed->action, &movement, proposed->now);
    swarm = swarm_weigh(intents, &copy, proposed->now);
    free(swarm.members);
    buf_free(&footprint.links);
    return swarm.outcome == OUTCOME_DENIED;
}

static void run_steps(const struct intents *intents, const struct intent *intent,
                      const struct proposed_action *proposed, struct ruling *out)
{
    const struct rules *rules = &intents->rules;
    const struct trust trust = trust_of(rules, intent, proposed->now);
    bool outside = out->scope != SCOPE_HELD && out->fit.match == MATCH_OUTSIDE;

    apply_norms(rules, proposed, out);
    if (intent->contract.vetoed || (outside && out->fit.distance > rules->veto_distance))
        out->breaches |= BREACH_VETO;
    out->breaches |= outside ? BREACH_SCOPE : 0;
    out->breaches |=
        tier_allows(trust.tier, proposed->action.type, &out->traits, out->risk) ? 0 : BREACH_TIER;
    out->breaches |= out->risk > trust.value ? BREACH_TRUST : 0;
    if (out->scope == SCOPE_HELD && (out->breaches & BREACH_VETO) == 0) {
        out->kind = RULING_HOLD;
    } else if (out->breaches != 0) {
        out->kind = RULING_DENY;
    } else if (rules->hold_uncertain && intent->swarm_hold != 0) {
        out->kind = RULING_HOLD;
        out->hold = intent->swarm_hold;
    } else if (rules->swarm_preflight && out->traits.destination != ZONE_INTERNAL &&
               would_be_suspended(intents, intent, proposed, &out->traits)) {
        out->breaches = BREACH_SWARM;
    } else {
        out->kind = RULING_ALLOW;
    }
}

unsigned intents_foresee(const struct intents *intents, const struct proposed_action *proposed)
{
    const struct intent *intent = intent_of(intents, proposed->agent);
    struct ruling ruling = {.scope = SCOPE_DECIDED,
                            .fit = flagged,
                            .traits = rules_traits(&intents->rules, &proposed->action)};

    ruling.risk = ruling.traits.risk;
    if (intent != NULL)
        run_steps(intents, intent, proposed, &ruling);
    return ruling.breaches;
}

struct ruling intents_rule(const struct intents *intents, const struct proposed_action *proposed)
{
    const struct intent *intent = intent_of(intents, proposed->agent);
    struct ruling ruling = {.kind = RULING_DENY,
                            .traits = rules_traits(&intents->rules, &proposed->action)};

    ruling.risk = ruling.traits.risk;
    ruling.trust = intent != NULL ? trust_of(&intents->rules, intent, proposed->now).value : NAN;
    if (intent == NULL && !intents->rules.needs_contract[proposed->action.type])
        ruling.kind = RULING_NONE;
    else if (intent == NULL || !intents_let_act(intents, proposed->agent))
        ruling.breaches = BREACH_STATUS;
    else if (proposed->action.resource[0] == '\0')
        ruling.breaches = BREACH_RESOURCE;
    else if (!decide_scope(intents, intent, proposed, &ruling))
        ruling.kind = RULING_ASK;
    else if (ruling.breaches == 0)
        run_steps(intents, intent, proposed, &ruling);
    return ruling;
}
