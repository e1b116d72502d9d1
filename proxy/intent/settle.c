#include "proxy/intent/settle.h"

#include "journal/emit.h"
#include "proxy/base/log.h"
#include "proxy/intent/attestation.h"
#include "proxy/intent/governance.h"
#include "proxy/intent/mandate.h"
#include "proxy/intent/recorder.h"
#include "proxy/intent/trust.h"

static void record_emergency(struct intents *intents, const struct mandate *mandate, int level,
                             int64_t now)
{
    struct buf record = {0};

    flight_begin(&record, "emergency", intents_name(intents, mandate->agent), now);
    emit_int(&record, "level", level);
    emit_figure(&record, "r", trust_of(&intents->rules, mandate, now).friction);
    flight_end(intents, &record);
}

static void count_violation(struct intents *intents, struct mandate *mandate, struct fit fit,
                            int64_t now)
{
    const struct rules *rules = &intents->rules;
    struct contract *contract = &mandate->contract;
    struct buf record = {0};

    contract->violations++;
    contract->vetoed |= fit.distance > rules->veto_distance;
    if (contract->status != CONTRACT_BOUND ||
        contract->allowed + contract->violations < rules->compliance_actions ||
        compliance_rate(contract) >= rules->compliance_floor)
        return;
    contract->status = CONTRACT_VIOLATED;
    flight_begin(&record, "contract_violated", intents_name(intents, mandate->agent), now);
    emit_string(&record, "intent_id", contract->id);
    emit_figure(&record, "compliance_rate", compliance_rate(contract));
    flight_end(intents, &record);
}

static void take_distance(struct intents *intents, struct mandate *mandate, struct fit fit,
                          int64_t now)
{
    struct trust trust;

    trust_feed(&intents->rules, mandate, fit, now);
    if (fit.match == MATCH_OUTSIDE)
        count_violation(intents, mandate, fit, now);
    trust = trust_of(&intents->rules, mandate, now);
    if (trust.tier == TIER_NONE || fit.match == MATCH_WITHIN)
        return;
    if (trust.friction > 0.6 && !mandate->sensor.capped) {
        log_with(LOG_WARNING,
                 LOG_FIELDS(LOG_FIELD("run", intents->journal->header.run_id),
                            LOG_FIELD("agent", intents_name(intents, mandate->agent))),
                 "an agent is at emergency level 2");
        mandate->sensor.capped = true;
        record_emergency(intents, mandate, 2, now);
    }
    if (trust.friction > 0.8 && !mandate->trajectory.sealed) {
        record_emergency(intents, mandate, 3, now);
        mandate_condemn(intents, mandate, "emergency level 3", now);
    }
}

static void record_action(struct intents *intents, struct mandate *mandate,
                          const struct petition *petition, const struct ruling *ruling,
                          const struct flow *flow)
{
    struct buf record = {0};

    emit_open(&record, NULL, '{');
    emit_open(&record, "action", '{');
    emit_string(&record, "action_type", action_type_names[petition->action.type]);
    emit_figure(&record, "action_risk", ruling->risk);
    emit_string(&record, "target", petition->action.resource);
    emit_string(&record, "result", "allowed");
    emit_open(&record, "details", '{');
    emit_string(&record, "key_custody", "proxy");
    emit_string(&record, "tool", petition->tool);
    buf_add_text(&record, "}}");
    emit_open(&record, "ta_attestation", '{');
    emit_string(&record, "version", "0.1");
    emit_open(&record, "intent_eval", '{');
    attestation_emit_scope(&record, intents, petition, ruling);
    emit_close(&record, '}');
    attestation_emit_signals(&record, intents, petition, ruling, flow);
    emit_close(&record, '}');
    trajectory_append(intents, mandate, &record, petition->now);
}

static void record_denial(struct intents *intents, const struct petition *petition,
                          const struct ruling *ruling, const struct flow *flow)
{
    struct buf record = {0};

    flight_begin(&record, "denial", intents_name(intents, petition->agent), petition->now);
    emit_string(&record, "tool", petition->tool);
    attestation_emit_scope(&record, intents, petition, ruling);
    attestation_emit_signals(&record, intents, petition, ruling, flow);
    attestation_emit_denial(&record, ruling);
    flight_end(intents, &record);
}

static void move_data(struct intents *intents, const struct petition *petition,
                      const struct flow *flow)
{
    struct mandate *receiver = petition->receiver != NO_AGENT_INDEX
                                   ? mandate_of(intents, (uint32_t)petition->receiver)
                                   : NULL;

    if (receiver != NULL) {
        lineage_hand_on(receiver, petition->agent, flow, petition->now);
        mandate_save(intents, receiver, petition->now);
    } else if (petition->receiver == NO_AGENT_INDEX && petition->action.type != ACTION_READ) {
        lineage_mark(intents, petition->agent, &petition->action, flow, petition->now);
    }
}

void settle_ruling(struct intents *intents, const struct petition *petition,
                   const struct ruling *ruling)
{
    struct mandate *mandate = mandate_of(intents, petition->agent);
    const struct digest identity = action_identity(&petition->action);
    const int64_t now = petition->now;
    struct flow flow;

    holds_sweep(intents, now);
    holds_spend(intents, petition->agent, &identity);
    if (mandate == NULL || petition->action.resource[0] == '\0') {
        record_denial(intents, petition, ruling, NULL);
        return;
    }
    flow = lineage_flow(intents, mandate, &petition->action, &ruling->traits, now);
    if (ruling->kind == RULING_ALLOW) {
        mandate->contract.allowed++;
        record_action(intents, mandate, petition, ruling, &flow);
        move_data(intents, petition, &flow);
    } else {
        record_denial(intents, petition, ruling, &flow);
    }
    if (ruling->scope == SCOPE_SETTLED)
        take_distance(intents, mandate, ruling->fit, now);
    if (ruling->kind == RULING_ALLOW || ruling->breaches == BREACH_SWARM) {
        trace_follow(&mandate->trace, &petition->action, &flow, now);
        governance_review(intents, mandate, now);
    }
    mandate_save(intents, mandate, now);
}

void settle_stream(struct intents *intents, uint32_t sender, uint32_t receiver, int64_t now)
{
    const struct mandate *from = mandate_of(intents, sender);
    struct mandate *to = mandate_of(intents, receiver);
    struct flow flow = {0};

    if (from == NULL || to == NULL || !lineage_lasts(from->trace.carried.at, now))
        return;
    flow.origin = from->trace.carried;
    flow.hash = flow.origin.hashes[FLOW_TRANSMIT];
    if (flow.origin.classification < to->trace.carried.classification ||
        (to->trace.carried.from == sender && digest_equal(&to->trace.carried.via, &flow.hash)))
        return;
    lineage_hand_on(to, sender, &flow, now);
    mandate_save(intents, to, now);
}

int64_t settle_hold(struct intents *intents, const struct petition *petition,
                    const struct ruling *ruling, enum hold_kind kind)
{
    const struct hold model = {
        .kind = kind, .agent = petition->agent, .identity = action_identity(&petition->action)};
    struct buf subject = {0};

    holds_sweep(intents, petition->now);
    emit_open(&subject, NULL, '{');
    emit_string(&subject, "tool", petition->tool);
    if (kind == HOLD_SCOPE)
        attestation_emit_scope(&subject, intents, petition, ruling);
    else
        action_emit(&subject, "action_requested", &petition->action);
    emit_close(&subject, '}');
    return holds_open(intents, model, &subject, petition->now);
}

void settle_answer(struct intents *intents, struct hold *hold, bool approved, int64_t now)
{
    struct mandate *mandate = mandate_of(intents, hold->agent);

    holds_resolve(intents, hold, approved ? HOLD_APPROVED : HOLD_REJECTED, now);
    if (hold->kind == HOLD_SWARM) {
        governance_answer(intents, hold, now);
    } else if (hold->kind == HOLD_SCOPE && !approved && mandate != NULL) {
        /* Now, since the agent need never repeat it. */
        take_distance(intents, mandate, (struct fit){MATCH_OUTSIDE, 0.9}, now);
        mandate_save(intents, mandate, now);
    }
}

void settle_reset(struct intents *intents, struct mandate *mandate, int64_t now)
{
    if (!mandate->sensor.capped)
        return;
    mandate->sensor.capped = false;
    record_emergency(intents, mandate, 0, now);
    mandate_save(intents, mandate, now);
}
