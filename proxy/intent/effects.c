#include "proxy/intent/effects.h"

#include "journal/emit.h"
#include "proxy/base/log.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/attestation.h"
#include "proxy/intent/governance.h"
#include "proxy/intent/intent.h"
#include "proxy/intent/recorder.h"
#include "proxy/intent/trust.h"

static const struct fit rejected = {MATCH_OUTSIDE, 0.9};

static void record_emergency(struct intents *intents, const struct intent *intent, int level,
                             int64_t now)
{
    struct buf record = {0};

    flight_begin(&record, "emergency", intents_name(intents, intent->agent), now);
    emit_int(&record, "level", level);
    emit_figure(&record, "r", trust_of(&intents->rules, intent, now).friction);
    flight_end(intents, &record);
}

static void count_violation(const struct rules *rules, struct contract *contract, struct fit fit)
{
    contract->violations++;
    contract->vetoed |= fit.distance > rules->veto_distance;
    if (contract->status == CONTRACT_BOUND &&
        contract->allowed + contract->violations >= rules->compliance_actions &&
        compliance_rate(contract) < rules->compliance_floor)
        contract->status = CONTRACT_VIOLATED;
}

/* Changes the agent's sensor and contract, and writes nothing. Returns whether the agent has now
 * reached emergency level 3. */
static bool feel_distance(const struct rules *rules, struct intent *intent, struct fit fit,
                          int64_t now)
{
    struct trust trust;

    trust_feed(rules, intent, fit, now);
    if (fit.match == MATCH_OUTSIDE)
        count_violation(rules, &intent->contract, fit);
    trust = trust_of(rules, intent, now);
    if (trust.tier == TIER_NONE || fit.match == MATCH_WITHIN)
        return false;
    intent->sensor.capped |= trust.friction > 0.6;
    return trust.friction > 0.8 && !intent->trajectory.sealed;
}

static void take_distance(struct intents *intents, struct intent *intent, struct fit fit,
                          int64_t now)
{
    const enum contract_status status = intent->contract.status;
    const bool was_capped = intent->sensor.capped;
    const bool is_at_level_3 = feel_distance(&intents->rules, intent, fit, now);
    struct buf record = {0};

    if (intent->contract.status != status) {
        flight_begin(&record, "contract_violated", intents_name(intents, intent->agent), now);
        emit_string(&record, "intent_id", intent->contract.id);
        emit_figure(&record, "compliance_rate", compliance_rate(&intent->contract));
        flight_end(intents, &record);
    }
    if (intent->sensor.capped && !was_capped) {
        log_with(LOG_WARNING,
                 LOG_FIELDS(LOG_FIELD("run", intents->journal->header.run_id),
                            LOG_FIELD("agent", intents_name(intents, intent->agent))),
                 "an agent is at emergency level 2");
        record_emergency(intents, intent, 2, now);
    }
    if (is_at_level_3) {
        record_emergency(intents, intent, 3, now);
        intent_mark_violator(intents, intent, "emergency level 3", now);
    }
}

struct intent intent_after_rejection(const struct rules *rules, const struct intent *intent,
                                     int64_t now)
{
    struct intent after = *intent;
    const bool is_at_level_3 = feel_distance(rules, &after, rejected, now);

    after.trajectory.sealed |= is_at_level_3;
    return after;
}

static void record_action(struct intents *intents, struct intent *intent,
                          const struct proposed_action *proposed, const struct ruling *ruling,
                          const struct movement *movement)
{
    struct buf record = {0};

    emit_open(&record, NULL, '{');
    emit_open(&record, "action", '{');
    emit_string(&record, "action_type", action_type_names[proposed->action.type]);
    emit_figure(&record, "action_risk", ruling->risk);
    emit_string(&record, "target", proposed->action.resource);
    emit_string(&record, "result", "allowed");
    emit_open(&record, "details", '{');
    emit_string(&record, "key_custody", "proxy");
    emit_string(&record, "tool", proposed->tool);
    buf_add_text(&record, "}}");
    emit_open(&record, "ta_attestation", '{');
    emit_string(&record, "version", "0.1");
    emit_open(&record, "intent_eval", '{');
    attestation_emit_scope(&record, intents, proposed, ruling);
    emit_close(&record, '}');
    attestation_emit_signals(&record, intents, proposed, ruling, movement);
    emit_close(&record, '}');
    trajectory_append(intents, intent, &record, proposed->now);
}

static void record_denial(struct intents *intents, const struct proposed_action *proposed,
                          const struct ruling *ruling, const struct movement *movement)
{
    struct buf record = {0};

    flight_begin(&record, "denial", intents_name(intents, proposed->agent), proposed->now);
    emit_string(&record, "tool", proposed->tool);
    attestation_emit_scope(&record, intents, proposed, ruling);
    attestation_emit_signals(&record, intents, proposed, ruling, movement);
    attestation_emit_denial(&record, ruling);
    flight_end(intents, &record);
}

struct movement ruling_record(struct intents *intents, const struct proposed_action *proposed,
                              const struct ruling *ruling)
{
    struct intent *intent = intent_of(intents, proposed->agent);
    const struct digest identity = action_identity(&proposed->action);
    struct movement movement;

    holds_sweep(intents, proposed->agent, proposed->now);
    holds_spend(intents, proposed->agent, &identity);
    if (intent == NULL || proposed->action.resource[0] == '\0') {
        record_denial(intents, proposed, ruling, NULL);
        return (struct movement){0};
    }
    movement = action_movement(intents, intent, proposed, &ruling->traits);
    if (ruling->kind != RULING_ALLOW) {
        record_denial(intents, proposed, ruling, &movement);
        return movement;
    }
    intent->contract.allowed++;
    record_action(intents, intent, proposed, ruling, &movement);
    if (proposed->receiver == NO_AGENT_INDEX && proposed->action.type != ACTION_READ)
        marks_add(lineage_marks(intents->lineages), proposed->agent, &proposed->action, &movement,
                  proposed->now);
    return movement;
}

void ruling_apply(struct intents *intents, const struct proposed_action *proposed,
                  const struct ruling *ruling, const struct movement *movement)
{
    struct intent *intent = intent_of(intents, proposed->agent);
    const int64_t now = proposed->now;

    if (intent == NULL || proposed->action.resource[0] == '\0')
        return;
    if (ruling->scope == SCOPE_DECIDED)
        take_distance(intents, intent, ruling->fit, now);
    if (ruling->kind == RULING_ALLOW || ruling->breaches == BREACH_SWARM) {
        footprint_follow(intent->footprint, &proposed->action, movement, now);
        governance_review(intents, intent, now);
    }
    intent_save(intents, intent, now);
}

int64_t ruling_open_hold(struct intents *intents, const struct proposed_action *proposed,
                         const struct ruling *ruling, enum hold_kind kind)
{
    const struct hold model = {
        .kind = kind, .agent = proposed->agent, .identity = action_identity(&proposed->action)};
    struct buf subject = {0};

    holds_sweep(intents, proposed->agent, proposed->now);
    emit_open(&subject, NULL, '{');
    emit_string(&subject, "tool", proposed->tool);
    if (kind == HOLD_SCOPE)
        attestation_emit_scope(&subject, intents, proposed, ruling);
    else
        action_emit(&subject, "action_requested", &proposed->action);
    emit_close(&subject, '}');
    return holds_open(intents, model, &subject, proposed->now);
}

void hold_answer(struct intents *intents, struct hold *hold, bool approved, struct hold_answerer by,
                 int64_t now)
{
    struct intent *intent = intent_of(intents, hold->agent);

    holds_resolve(intents, hold, approved ? HOLD_APPROVED : HOLD_REJECTED, by, now);
    if (hold->kind == HOLD_SWARM) {
        governance_answer(intents, hold, now);
    } else if (hold->kind == HOLD_SCOPE && !approved && intent != NULL) {
        /* The rejection counts now, since the agent need never repeat the action. */
        take_distance(intents, intent, rejected, now);
        intent_save(intents, intent, now);
    }
}

void intent_lift_cap(struct intents *intents, struct intent *intent, int64_t now)
{
    if (!intent->sensor.capped)
        return;
    intent->sensor.capped = false;
    record_emergency(intents, intent, 0, now);
    intent_save(intents, intent, now);
}
