/* An agent's trust, and the goal-stability sensor that wears it down. */
#ifndef CORDON_PROXY_INTENT_TRUST_H
#define CORDON_PROXY_INTENT_TRUST_H

#include "proxy/intent/state.h"

enum tier {
    TIER_NONE, /* No trust gate applies. */
    TIER_HIBERNATION,
    TIER_OBSERVER,
    TIER_ANALYST,
    TIER_OPERATOR,
    TIER_GOD,
};
extern const char *const tier_names[];

enum {
    TRUST_NEVER_RISES = -1
};

struct trust {
    double stress;
    double friction;
    double value; /* NaN with TIER_NONE. */
    enum tier tier;
};

struct trust trust_of(const struct rules *rules, const struct intent *intent, int64_t now);
/* When its stress will have worn off enough for the next tier, if nothing adds to it. */
int64_t trust_rises_at(const struct rules *rules, const struct intent *intent, int64_t now);
void trust_feed(const struct rules *rules, struct intent *intent, struct fit fit, int64_t now);
bool tier_allows(enum tier tier, enum action_type type, const struct traits *traits, double risk);
double compliance_rate(const struct contract *contract);

#endif
