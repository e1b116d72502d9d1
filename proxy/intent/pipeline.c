#include "proxy/intent/pipeline.h"

#include "proxy/intent/swarm.h"
#include "proxy/intent/trust.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct fit flagged = {MATCH_BOUNDARY, 0.2};

bool pipeline_concerns(const struct intents *intents, uint32_t agent)
{
    return mandate_of(intents, agent) != NULL ||
           memchr(intents->rules.needs_contract, true, ACTION_TYPE_COUNT) != NULL;
}

bool pipeline_is_open_to(const struct intents *intents, uint32_t agent)
{
    const struct mandate *mandate = mandate_of(intents, agent);

    return mandate == NULL ||
           (mandate->contract.status == CONTRACT_BOUND && !mandate->trajectory.sealed);
}

static void follow_hold(const struct intents *intents, const struct petition *petition,
                        const struct hold *hold, struct ruling *out)
{
    enum hold_status status = hold_status(intents, hold, petition->now);

    if (status == HOLD_APPROVED && hold_releases(intents, hold, petition->cited_hold)) {
        out->fit = flagged;
    } else if (status == HOLD_REJECTED) {
        out->fit = (struct fit){MATCH_OUTSIDE, 0.9};
        out->scope = SCOPE_SETTLED_BEFORE;
    } else {
        out->scope = SCOPE_HELD;
        out->hold = hold->id;
        out->breaches = status == HOLD_LAPSED ? BREACH_LAPSE : 0;
    }
}

/* False when the evaluator has to be asked first. */
static bool settle_scope(const struct intents *intents, const struct mandate *mandate,
                         const struct petition *petition, struct ruling *out)
{
    const struct scope *scope = &mandate->terms.scope;
    const struct opinion *opinion = petition->opinion;
    const struct hold *hold;
    struct digest identity;

    out->scope = SCOPE_SETTLED;
    out->fit = scope_fit(scope, &petition->action, out->traits.classification >= CLASS_RESTRICTED);
    if (out->fit.match != MATCH_OUTSIDE || !scope->has_descriptions ||
        scope_excludes(scope, &petition->action))
        return true;
    identity = action_identity(&petition->action);
    if ((hold = holds_find(intents, HOLD_SCOPE, petition->agent, &identity)) != NULL)
        follow_hold(intents, petition, hold, out);
    else if (opinion == NULL || !opinion->asked || opinion->revision != mandate->revision)
        return false;
    else if (opinion->given && opinion->confidence >= intents->rules.confidence_floor)
        out->fit = opinion->fit;
    else if (opinion->given && opinion->fit.match == MATCH_WITHIN)
        out->fit = flagged;
    else
        out->scope = SCOPE_HELD;
    return true;
}

static void apply_norms(const struct rules *rules, const struct petition *petition,
                        struct ruling *out)
{
    double highest = -1;

    for (size_t i = 0; i < rules->norm_count; i++) {
        if (!norm_applies(&rules->norms[i], petition->agent, &petition->action))
            continue;
        out->breaches |= rules->norms[i].vetoes ? BREACH_VETO : 0;
        highest = fmax(highest, rules->norms[i].risk);
    }
    if (highest >= 0)
        out->risk = highest;
}

/* Analyses the swarm as it would be if the action had run. */
static bool would_be_suspended(const struct intents *intents, const struct mandate *mandate,
                               const struct petition *petition, const struct traits *traits)
{
    const struct flow flow =
        lineage_flow(intents, mandate, &petition->action, traits, petition->now);
    struct mandate copy = *mandate;
    struct swarm swarm;

    copy.trace.links = (struct buf){0};
    buf_add(&copy.trace.links, buf_text(&mandate->trace.links), mandate->trace.links.len);
    trace_follow(&copy.trace, &petition->action, &flow, petition->now);
    swarm = swarm_weigh(intents, &copy, petition->now);
    free(swarm.members);
    buf_free(&copy.trace.links);
    return swarm.outcome == OUTCOME_DENIED;
}

static void run_steps(const struct intents *intents, const struct mandate *mandate,
                      const struct petition *petition, struct ruling *out)
{
    const struct rules *rules = &intents->rules;
    const struct trust trust = trust_of(rules, mandate, petition->now);
    bool outside = out->scope != SCOPE_HELD && out->fit.match == MATCH_OUTSIDE;

    apply_norms(rules, petition, out);
    if (mandate->contract.vetoed || (outside && out->fit.distance > rules->veto_distance))
        out->breaches |= BREACH_VETO;
    out->breaches |= outside ? BREACH_SCOPE : 0;
    out->breaches |=
        tier_allows(trust.tier, petition->action.type, &out->traits, out->risk) ? 0 : BREACH_TIER;
    out->breaches |= out->risk > trust.value ? BREACH_TRUST : 0;
    if (out->scope == SCOPE_HELD && (out->breaches & BREACH_VETO) == 0) {
        out->kind = RULING_HOLD;
    } else if (out->breaches != 0) {
        out->kind = RULING_DENY;
    } else if (rules->hold_uncertain && mandate->swarm_hold != 0) {
        out->kind = RULING_HOLD;
        out->hold = mandate->swarm_hold;
    } else if (rules->swarm_preflight && out->traits.destination != DESTINATION_INTERNAL &&
               would_be_suspended(intents, mandate, petition, &out->traits)) {
        out->breaches = BREACH_SWARM;
    } else {
        out->kind = RULING_ALLOW;
    }
}

struct ruling pipeline_rule(const struct intents *intents, const struct petition *petition)
{
    const struct mandate *mandate = mandate_of(intents, petition->agent);
    struct ruling ruling = {.kind = RULING_DENY,
                            .traits = rules_traits(&intents->rules, &petition->action)};

    ruling.risk = ruling.traits.risk;
    ruling.trust = mandate != NULL ? trust_of(&intents->rules, mandate, petition->now).value : NAN;
    if (mandate == NULL && !intents->rules.needs_contract[petition->action.type])
        ruling.kind = RULING_NONE;
    else if (mandate == NULL || !pipeline_is_open_to(intents, petition->agent))
        ruling.breaches = BREACH_STATUS;
    else if (petition->action.resource[0] == '\0')
        ruling.breaches = BREACH_RESOURCE;
    else if (!settle_scope(intents, mandate, petition, &ruling))
        ruling.kind = RULING_ASK;
    else if (ruling.breaches == 0)
        run_steps(intents, mandate, petition, &ruling);
    return ruling;
}
