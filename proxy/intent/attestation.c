#include "proxy/intent/attestation.h"

#include "journal/emit.h"
#include "proxy/intent/recorder.h"

#include <math.h>
#include <string.h>

static const char *intent_id(const struct intents *intents, uint32_t agent)
{
    return intent_of(intents, agent) != NULL ? intent_of(intents, agent)->contract.id : NULL;
}

void attestation_emit_scope(struct buf *out, const struct intents *intents,
                            const struct proposed_action *proposed, const struct ruling *ruling)
{
    bool decided = ruling->scope == SCOPE_DECIDED || ruling->scope == SCOPE_DECIDED_BEFORE;
    const char *verdict = decided && ruling->fit.match != MATCH_OUTSIDE ? "allowed" : "denied";
    const struct opinion *opinion = proposed->opinion;

    emit_string(out, "intent_id", intent_id(intents, proposed->agent));
    action_emit(out, "action_requested", &proposed->action);
    emit_string(out, "scope_match", decided ? match_names[ruling->fit.match] : NULL);
    emit_figure(out, "scope_distance", decided ? ruling->fit.distance : NAN);
    emit_string(out, "contract_action", ruling->scope == SCOPE_HELD ? "held" : verdict);
    if (opinion == NULL || !opinion->asked)
        return;
    emit_open(out, "evaluator", '{');
    emit_string(out, "scope_match", opinion->given ? match_names[opinion->fit.match] : NULL);
    emit_figure(out, "scope_distance", opinion->given ? opinion->fit.distance : NAN);
    emit_figure(out, "confidence", opinion->given ? opinion->confidence : NAN);
    emit_string(out, "reasoning", opinion->reasoning);
    emit_close(out, '}');
}

static void emit_veto(struct buf *out, const char *id, const char *name)
{
    emit_open(out, NULL, '{');
    emit_string(out, "constraint_id", id);
    emit_string(out, "name", name);
    emit_close(out, '}');
}

/* Emits the constraints that veto the action, or those that reclassify it, and returns how many. */
static int64_t emit_fired(struct buf *out, const struct rules *rules,
                          const struct proposed_action *proposed, const struct ruling *ruling,
                          bool vetoes)
{
    int64_t fired = 0;

    for (size_t i = 0; i < rules->norm_count && ruling->scope != SCOPE_SKIPPED; i++) {
        const struct norm *norm = &rules->norms[i];

        if (norm->vetoes != vetoes || !norm_applies(norm, proposed->agent, &proposed->action))
            continue;
        fired++;
        if (vetoes) {
            emit_veto(out, norm->id, norm->name);
            continue;
        }
        emit_open(out, NULL, '{');
        emit_string(out, "constraint_id", norm->id);
        emit_figure(out, "original_A", ruling->traits.risk);
        emit_figure(out, "reclassified_A", norm->risk);
        emit_close(out, '}');
    }
    return fired;
}

static void emit_normative(struct buf *out, const struct rules *rules,
                           const struct proposed_action *proposed, const struct ruling *ruling)
{
    int64_t vetoes, reclassifications;

    emit_open(out, "normative_signals", '{');
    emit_open(out, "reclassifications_applied", '[');
    reclassifications = emit_fired(out, rules, proposed, ruling, false);
    emit_close(out, ']');
    emit_open(out, "soul_constraints_generated", '[');
    vetoes = emit_fired(out, rules, proposed, ruling, true);
    if (vetoes == 0 && (ruling->breaches & BREACH_VETO) != 0) {
        emit_veto(out, "veto_distance", "an action lay too far outside this intent");
        vetoes++;
    }
    emit_close(out, ']');
    emit_int(out, "constraints_evaluated",
             ruling->scope != SCOPE_SKIPPED
                 ? (int64_t)rules->norm_count + (rules->veto_distance <= 1)
                 : 0);
    emit_int(out, "constraints_fired", vetoes + reclassifications);
    emit_close(out, '}');
}

static void emit_tag(struct buf *out, const char *name, const char *value, size_t len)
{
    struct buf tag = {0};

    buf_printf(&tag, "%s:%.*s", name, (int)len, value);
    emit_string(out, NULL, buf_text(&tag));
    out->failed |= tag.failed;
    buf_free(&tag);
}

static void emit_composite(struct buf *out, const struct intents *intents,
                           const struct intent *intent, const struct proposed_action *proposed,
                           const struct movement *movement)
{
    const char *id = intent->contract.id;
    char time[TIMESTAMP_SIZE], domain[LABEL_SIZE];

    domain_of(proposed->action.resource, domain);
    emit_open(out, "composite_signals", '{');
    emit_string(out, "active_intent_id", id);
    emit_digest(out, "data_flow_hash", &movement->hash);
    emit_string(out, "data_source_classification",
                classification_names[movement->origin.classification]);
    emit_string(out, "data_destination_type", zone_names[movement->destination]);
    emit_open(out, "correlation_tags", '[');
    emit_tag(out, "session", strrchr(id, '/') != NULL ? strrchr(id, '/') + 1 : id, NONCE_SIZE);
    emit_tag(out, "sponsor", intent->terms.sponsor, strlen(intent->terms.sponsor));
    emit_tag(out, "bucket", timestamp_format(proposed->now, time), sizeof "YYYY-MM-DDTHH" - 1);
    emit_tag(out, "domain", domain, LABEL_SIZE);
    if (movement->origin.from != NO_AGENT_INDEX)
        emit_tag(out, "from", intents_name(intents, (uint32_t)movement->origin.from), LABEL_SIZE);
    emit_close(out, ']');
    emit_close(out, '}');
    out->failed |= movement->failed;
}

void attestation_emit_signals(struct buf *out, const struct intents *intents,
                              const struct proposed_action *proposed, const struct ruling *ruling,
                              const struct movement *movement)
{
    const struct intent *intent = intent_of(intents, proposed->agent);

    emit_normative(out, &intents->rules, proposed, ruling);
    if (intent != NULL && movement != NULL)
        emit_composite(out, intents, intent, proposed, movement);
    else
        emit_string(out, "composite_signals", NULL);
}

/* The first step of the ruling to fail gives the code. */
static const char *code_of(unsigned breaches)
{
    if ((breaches & BREACH_VETO) != 0)
        return "SOVEREIGNTY_CONSTRAINT";
    if ((breaches & ~(unsigned)(BREACH_TIER | BREACH_TRUST)) != 0)
        return "POLICY_VIOLATION";
    return (breaches & BREACH_TIER) != 0 ? "TIER_RESTRICTION" : "TRUST_INSUFFICIENT";
}

void attestation_emit_denial(struct buf *out, const struct ruling *ruling)
{
    static const char *const names[] = {"contract_violation", "soul_veto",       "tier_gate",
                                        "silent_veto",        "contract_status", "invalid_resource",
                                        "hold_lapsed",        "swarm_preflight"};
    char event[128] = "", *end = event;

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if ((ruling->breaches >> i & 1) != 0)
            end = stpcpy(stpcpy(end, end > event ? "_" : ""), names[i]);
    }
    emit_string(out, "enforcement_event", event);
    emit_string(out, "code", code_of(ruling->breaches));
    emit_figure(out, "a_score", ruling->risk);
    emit_figure(out, "e_trust_at_denial", ruling->trust);
}
