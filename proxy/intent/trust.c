#include "proxy/intent/trust.h"

#include <math.h>

const char *const tier_names[] = {NULL, "hibernation", "observer", "analyst", "operator", "god"};

static const double floors[] = {
    [TIER_OBSERVER] = 50, [TIER_ANALYST] = 70, [TIER_OPERATOR] = 85, [TIER_GOD] = 95};

struct trust trust_of(const struct rules *rules, const struct intent *intent, int64_t now)
{
    const struct sensor *sensor = &intent->sensor;
    struct trust trust = {.stress = sensor->stress *
                                    exp(-fmax(0, (double)(now - sensor->at)) / rules->decay_ms)};

    trust.friction = fmin(1, intent->terms.r0 + trust.stress);
    trust.value = intent->terms.e_base * (1 - trust.friction);
    while (trust.tier < (sensor->capped ? TIER_OBSERVER : TIER_GOD) &&
           trust.value >= floors[trust.tier + 1])
        trust.tier++;
    return trust;
}

int64_t trust_rises_at(const struct rules *rules, const struct intent *intent, int64_t now)
{
    const enum tier tier = trust_of(rules, intent, now).tier;
    const double bearable =
        tier < TIER_GOD ? 1 - floors[tier + 1] / intent->terms.e_base - intent->terms.r0 : 0;

    if (!(bearable > 0) || intent->sensor.stress <= bearable)
        return TRUST_NEVER_RISES;
    return intent->sensor.at + (int64_t)(rules->decay_ms * log(intent->sensor.stress / bearable));
}

void trust_feed(const struct rules *rules, struct intent *intent, struct fit fit, int64_t now)
{
    struct sensor *sensor = &intent->sensor;
    double stress = trust_of(rules, intent, now).stress;

    if (fit.match == MATCH_OUTSIDE)
        stress += 0.325 * fit.distance;
    if (fit.match == MATCH_BOUNDARY) {
        stress += fit.distance * fit.distance / 16 *
                  fmin(1, fmax(0, (double)(now - sensor->boundary_at)) / 60000);
        sensor->boundary_at = now;
    }
    sensor->stress = fmin(1, stress);
    sensor->at = now > sensor->at ? now : sensor->at;
}

bool tier_allows(enum tier tier, enum action_type type, const struct traits *traits, double risk)
{
    if (traits->role == RESOURCE_HEARTBEAT || tier == TIER_NONE || tier == TIER_GOD)
        return true;
    if (tier == TIER_OBSERVER)
        return type == ACTION_READ ? traits->classification == CLASS_PUBLIC
                                   : type == ACTION_WRITE && traits->role == RESOURCE_LOG;
    return tier != TIER_HIBERNATION &&
           (type == ACTION_READ || risk <= (tier == TIER_OPERATOR ? 85 : 60));
}

double compliance_rate(const struct contract *contract)
{
    int64_t counted = contract->allowed + contract->violations;

    return counted > 0 ? (double)contract->allowed / (double)counted : 1;
}
