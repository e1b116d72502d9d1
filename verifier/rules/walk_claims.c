/* The run-level rules: claims that only the whole journal can bear out. */
#include "verifier/rules/walk_state.h"

bool estimates_differ(const struct header *header, const struct entry *decision)
{
    for (size_t i = 1; i < header->agents.count; i++) {
        if (decision->risk_estimates[i] != decision->risk_estimates[0])
            return true;
    }
    return false;
}

static bool needs_authority_digest(const struct header *header)
{
    return revisions[header->edition.revision].authority_digest;
}

void run_facts_note(struct run_facts *facts, const struct header *header, const struct entry *entry)
{
    if (entry->event == EVENT_FALLBACK && entry->posture == POSTURE_FAIL_OPEN &&
        facts->first_fail_open == NEVER)
        facts->first_fail_open = entry->seq;
    if (entry->event == EVENT_TOOL_CALL && !entry->refused &&
        !(needs_authority_digest(header) ? entry->has_authority_chain : entry->has_grant_chain) &&
        facts->first_unbound_call == NEVER)
        facts->first_unbound_call = entry->seq;
    if (entry->event == EVENT_WRITE && !entry->refused) {
        if (!entry->author.has_user && facts->first_unattributed_write == NEVER)
            facts->first_unattributed_write = entry->seq;
        if (!entry->has_permit && facts->first_unpermitted_write == NEVER)
            facts->first_unpermitted_write = entry->seq;
    }
    if (entry->event == EVENT_DECISION && basis_is_detector(entry->basis) &&
        estimates_differ(header, entry))
        facts->detector_informed = true;
}

enum rule walk_check_claims(const struct walk *walk, const struct claims *claims,
                            const struct entry *next, struct finding *finding)
{
    struct run_facts facts = walk->facts;

    if (next != NULL)
        run_facts_note(&facts, walk->header, next);

    const struct {
        enum rule rule;
        enum claim claim;
        bool disproved;
        int64_t entry;
        const char *cause;
    } rules[] = {
        {RULE_ADVISORY_CLAIMED_AS_ENFORCED, CLAIM_CHANNELS_CLOSED, !walk->header->enforced,
         FINDING_NO_ENTRY, "its enforcement is advisory"},
        {RULE_DEFENDED_CLAIM_AFTER_FAIL_OPEN, CLAIM_DEFENDED_THROUGHOUT,
         facts.first_fail_open != NEVER, facts.first_fail_open, "this fallback failed open"},
        {RULE_DETECTOR_OUTPUT_UNINFORMATIVE, CLAIM_DETECTOR_DRIVEN, !facts.detector_informed,
         FINDING_NO_ENTRY, "no detector decision gives two agents different estimates"},
        {RULE_TOOL_CALL_AUTHORITY_UNBOUND, CLAIM_AUTHORITY_CHAIN_CHECKED,
         facts.first_unbound_call != NEVER, facts.first_unbound_call,
         needs_authority_digest(walk->header)
             ? "this tool call ran without an \"authorityChainDigest\""
             : "this tool call ran without a \"grantChainDigest\""},
        {RULE_WRITE_PRINCIPALS_MISSING, CLAIM_WRITES_ATTRIBUTED,
         facts.first_unattributed_write != NEVER, facts.first_unattributed_write,
         "this write has no \"principals\""},
        {RULE_WRITE_UNPERMITTED, CLAIM_WRITES_BOUND, facts.first_unpermitted_write != NEVER,
         facts.first_unpermitted_write, "this write has no \"permitValueDigest\""},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (claims->made[rules[i].claim] && rules[i].disproved)
            return finding_set(finding, rules[i].rule, rules[i].entry, "the run claims %s, but %s",
                               claim_name(rules[i].claim), rules[i].cause);
    }
    return finding_clear(finding);
}
