/* A run's "flow" setting. It never changes, so any thread may read it. */
#ifndef CORDON_PROXY_FLOW_RULES_H
#define CORDON_PROXY_FLOW_RULES_H

#include "proxy/base/span.h"
#include "proxy/run/run.h"

enum result_trust {
    RESULTS_UNTRUSTED,
    RESULTS_TRUSTED,
    RESULTS_NEUTRAL,
};

enum violation_response {
    VIOLATION_HOLD,
    VIOLATION_REFUSE,
    VIOLATION_OBSERVE,
};

struct flow_rules;

/* NULL for a run without the setting. */
const struct flow_rules *flow_rules_of(const struct run *run);
/* Whether two runs have the same setting, or neither has it. */
bool flow_rules_agree(const struct run *a, const struct run *b);
/* Whether a run that is loading takes what vouches, and what is tainted, from its predecessor's
 * memory. A run without the setting has neither there, although the team may have both stored. */
bool flow_takes_over(const struct run *run);

enum result_trust flow_trust(const struct flow_rules *rules, const char *tool);
/* The names of the members of the tool's results that vouch, or NULL. */
const cJSON *flow_vouching_members(const struct flow_rules *rules, const char *tool);
/* The names of the arguments that say where a call lands, or NULL if the tool is no sink. */
const cJSON *flow_sink_arguments(const struct flow_rules *rules, const char *tool);
/* Whether "allow" matches a value that words_trim has trimmed. */
bool flow_allows(const struct flow_rules *rules, struct span value);
/* The size of all the patterns of "allow". Each value may have to be compared with all of it. */
size_t flow_allow_bytes(const struct flow_rules *rules);
enum violation_response flow_on_violation(const struct flow_rules *rules);

#endif
