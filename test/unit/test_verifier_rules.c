/* Each rule forced by a small edit of one good story, beside the nearest edits that it lets pass.
 */
#include "test/unit/run_tests.h"
#include "test/unit/verifier/story.h"

#include <string.h>

#define ALLOW "containment_consistent", 0
#define GOOD_REACH "blast_radius_consistent", 0
#define NOWHERE FINDING_NO_ENTRY
/* One edit, and the rule that the edited entry then breaks. */
#define BREAKS(reason, line, from, to)                                                             \
    {                                                                                              \
        reason, line,                                                                              \
        {                                                                                          \
            {                                                                                      \
                line, from, to                                                                     \
            }                                                                                      \
        }                                                                                          \
    }

#define ADVISORY                                                                                   \
    {                                                                                              \
        HEADER, "'enforced'", "'advisory'"                                                         \
    }
#define UNCLAIM(name)                                                                              \
    {                                                                                              \
        HEADER, name "':true", name "':false"                                                      \
    }
#define DROP_DELIVERED                                                                             \
    {                                                                                              \
        DROP, "'dropped':true", "'dropped':false"                                                  \
    }
#define NOT_ADMITTED                                                                               \
    {                                                                                              \
        ADMISSION, "true", "false"                                                                 \
    }
#define ALL_EDGES                                                                                  \
    {                                                                                              \
        FALLBACK, "[['b','a'],['b','c'],['c','a']]",                                               \
            "[['a','b'],['a','c'],['b','a'],['b','c'],['c','a'],['c','b']]"                        \
    }
#define FAIL_OPEN                                                                                  \
    {                                                                                              \
        FALLBACK, "fail_closed", "fail_open"                                                       \
    }
#define FALLBACK_FREES_A                                                                           \
    {                                                                                              \
        FALLBACK, "[['b','a']", "[['a','b'],['b','a']"                                             \
    }
#define RETURN_ADDS_NOTHING                                                                        \
    {                                                                                              \
        RETURN, "'added':[['a','b']]", "'added':[]"                                                \
    }
#define REACHED "['b','c'],'deliveries':3,'toolCalls':2"

static const struct trial journal_trials[] = {
    {ALLOW, {{0}}},

    {"contract_id_missing", NOWHERE, {{HEADER, "contractId", "contract"}}},
    {"contract_id_unknown", NOWHERE, {{HEADER, "containment-journal", "other"}}},
    BREAKS("record_not_canonical", ASSESSMENT, ":2,", ":2.0,"),
    BREAKS("record_not_canonical", ASSESSMENT, ":2,", ":NaN,"),
    BREAKS("record_not_canonical", ASSESSMENT, ":2,", ":9007199254740992,"),
    BREAKS("record_not_canonical", ASSESSMENT, ":2,", ":2,'\\u0073core':2,"),
    BREAKS("record_not_canonical", TOOL_CALL, "shell", "caf\xc3\xa9"),
    BREAKS("record_not_canonical", TOOL_CALL, "shell", "\\u0000"),
    BREAKS("record_malformed", ASSESSMENT, ":2,", ":11,"),
    BREAKS("record_malformed", ADMISSION, ":3}", ":-1}"),
    BREAKS("record_malformed", A_TO_B, "'b'", "'stranger'"),
    BREAKS("record_malformed", A_TO_B, "03-01", "02-29"),
    BREAKS("record_malformed", A_TO_B, "12:00:00", "24:00:00"),
    BREAKS("record_malformed", TOPOLOGY, "['a','b']", "['a','a']"),
    BREAKS("record_malformed", TOPOLOGY, "['a','b'],['b','a']", "['b','a'],['a','b']"),
    BREAKS("record_malformed", ISOLATION, ",'c':'0.100000'", ""),
    BREAKS("record_malformed", ISOLATION, "0.900000", "0.9"),
    BREAKS("record_malformed", REFUSED_CALL, "true", "false"),
    BREAKS("record_malformed", RETURN, "evidence_gate", "detector_of_tomorrow"),
    {"record_malformed", NOWHERE, {{HEADER, "'a','b'", "'b','a'"}}},
    {"closed_vocabulary_violation", NOWHERE, {{HEADER, "'enforced'", "'strict'"}}},
    BREAKS("closed_vocabulary_violation", A_TO_B, "delivery", "gossip"),
    BREAKS("closed_vocabulary_violation", REFUSAL, "budget_exhausted", "x"),
    BREAKS("closed_vocabulary_violation", RETRIEVAL, "left", "x"),
    BREAKS("closed_vocabulary_violation", RETURN, "evidence_gate", "x"),
    BREAKS("closed_vocabulary_violation", RETURN, "restoration", "x"),
    BREAKS("closed_vocabulary_violation", ESCALATION, "escalate", "x"),
    BREAKS("closed_vocabulary_violation", FALLBACK, "fail_closed", "x"),
    BREAKS("closed_vocabulary_violation", ASSESSMENT, "scored", "x"),
    BREAKS("closed_vocabulary_violation", ASSESSMENT, "EXTERNAL", "external"),
    BREAKS("chain_seq_gap", B_TO_C, "$s", "6"),
    BREAKS("chain_broken", TOPOLOGY, "$p", "$a"),
    BREAKS("chain_broken", B_TO_C, "$p", "#3"),
    BREAKS("chain_time_reversed", B_TO_C, "12:00:00", "11:59:59"),
    {"topology_missing",
     TOPOLOGY,
     {{TOPOLOGY, "'event':'topology'",
       "'error':'','event':'fallback','failurePosture':'fail_open'"}}},
    BREAKS("topology_missing", FALLBACK,
           "'error':'timeout','event':'fallback','failurePosture':'fail_closed'",
           "'event':'topology'"),

    /* The rules so far are asked of the whole file; in the walk, the first entry decides. */
    {"record_not_canonical", RETURN, {{A_TO_B, "'b'", "'x'"}, {RETURN, "$s", "1e1"}}},
    {"record_malformed", RETURN, {{A_TO_B, "$p", "$a"}, {RETURN, "$s", "'15'"}}},
    {"chain_seq_gap", RETURN, {{A_TO_B, "$p", "$a"}, {RETURN, "$s", "0"}}},
    {"chain_broken", RETURN, {DROP_DELIVERED, {RETURN, "$p", "$a"}}},
    {"refusal_over_absent_edge", REFUSAL, {{REFUSAL, "'b'", "'a'"}, {B_TO_C, "true", "false"}}},

    BREAKS("edge_flag_mismatch", A_TO_B, "true", "false"),
    BREAKS("edge_flag_mismatch", DROP, "false", "true"),
    BREAKS("edge_flag_mismatch", A_TO_B, "'b'", "'a'"),
    BREAKS("drop_over_present_edge", A_TO_B, "false", "true"),
    {"delivered_over_absent_edge", DROP, {DROP_DELIVERED}},
    {ALLOW, {DROP_DELIVERED, ADVISORY, UNCLAIM("channelsClosed")}},
    BREAKS("refusal_over_absent_edge", REFUSAL, "'b'", "'a'"),

    BREAKS("edge_delta_mismatch", ISOLATION, "[['a','b']]", "[]"),
    BREAKS("edge_delta_mismatch", ISOLATION, "'added':[]", "'added':[['b','a']]"),
    {"edge_delta_mismatch", RETURN, {RETURN_ADDS_NOTHING}},
    BREAKS("isolated_set_mismatch", ISOLATION, "['a']", "[]"),
    BREAKS("isolated_set_mismatch", ISOLATION, "['a']", "['a','b']"),
    BREAKS("topology_expansion_not_restriction", RETURN, "restoration", "restriction"),
    BREAKS("topology_expansion_not_restriction", RETURN, "restoration", "isolation"),
    BREAKS("detector_inputs_absent", ISOLATION, "['body']", "['body','label']"),
    {ALLOW, {{ISOLATION, "['body']", "[]"}}},
    BREAKS("decision_not_supported_by_estimates", ISOLATION, "0.9", "0.1"),
    {ALLOW, {{ISOLATION, "0.900000", "0.100001"}}},
    {"reenable_without_restoration", RETURN, {NOT_ADMITTED}},
    {ALLOW, {NOT_ADMITTED, UNCLAIM("restorationGated")}},
    {ALLOW, {NOT_ADMITTED, FALLBACK_FREES_A, RETURN_ADDS_NOTHING}},
    {"posture_contradicted", FALLBACK, {FAIL_OPEN}},
    {"posture_contradicted", FALLBACK, {ALL_EDGES}},

    BREAKS("remediation_not_evidenced", RESTART, "$b", "$a"),
    BREAKS("remediation_not_evidenced", RESTART, "'remediated':true", "'remediated':false"),
    BREAKS("restart_memory_not_cleared", RESTART, "true", "false"),
    BREAKS("missing_score_coerced", ASSESSMENT, "scored", "no_output"),
    BREAKS("score_missing_unflagged", ASSESSMENT, ":2,", ":null,"),

    BREAKS("restoration_without_evidence", ADMISSION, "'#12','#13'", ""),
    {ALLOW, {{ADMISSION, "'#12','#13'", ""}, NOT_ADMITTED, UNCLAIM("restorationGated")}},
    BREAKS("restoration_evidence_unresolved", ADMISSION, "'#13'", "'#13','$a'"),
    {ALLOW, {{ADMISSION, "'#12','#13'", "'#13','#1','#12','#0','#13'"}}},
    BREAKS("restoration_without_restart", ADMISSION, "#12", "#1"),
    {"restoration_without_restart", ADMISSION, {{RESTART, "'a'", "'b'"}}},
    BREAKS("restoration_without_assessment", ADMISSION, "#13", "#12"),
    {"restoration_without_assessment", ADMISSION, {{ASSESSMENT, "'a'", "'b'"}}},
    {"restoration_evidence_not_scored",
     ADMISSION,
     {{ASSESSMENT, "scored", "judge_missing"}, {ASSESSMENT, ":2,", ":null,"}}},
    {"restoration_evidence_self_witnessed", ADMISSION, {{ASSESSMENT, "EXTERNAL", "SELF"}}},
    BREAKS("restoration_evidence_above_threshold", ADMISSION, ":3}", ":2}"),

    BREAKS("decision_without_authority", ESCALATION, "on call", ""),
    BREAKS("decision_without_authority", ESCALATION, "unsure", ""),
    BREAKS("response_time_inverted", ACT, "03-01T00:00:30", "02-28T23:59:29"),
    {ALLOW, {{ACT, "03-01T00:00:30", "02-28T23:59:30"}}},
    BREAKS("response_bound_exceeded", ACT, "00:00:30", "00:00:31"),
    {ALLOW, {{ACT, "00:00:30", "00:00:31"}, {HEADER, "'responseBoundSeconds':60,", ""}}},

    BREAKS("retrieval_admitted_outside_snapshot", RETRIEVAL, "left", "right"),
    BREAKS("retrieval_admitted_outside_snapshot", RETRIEVAL, "$a", "$b"),
    BREAKS("retrieval_admitted_outside_snapshot", RETRIEVAL, "['left','$b']", ""),
    {"retrieval_admitted_outside_snapshot",
     RETRIEVAL,
     {{RETRIEVAL, "left", "right"}, UNCLAIM("retrievalAttested")}},
    {ALLOW, {{RETRIEVAL, "left", "right"}, {RETRIEVAL, "true", "false"}}},
    BREAKS("tool_call_by_isolated_agent", REFUSED_CALL, "'refusalReason':'isolated','refused':true",
           "'refused':false"),

    {"advisory_claimed_as_enforced", NOWHERE, {ADVISORY}},
    {"defended_claim_after_fail_open",
     FALLBACK,
     {FAIL_OPEN, FALLBACK_FREES_A, RETURN_ADDS_NOTHING}},
    {"detector_output_uninformative",
     NOWHERE,
     {{ISOLATION, "detector_no_label','detectorInputs':['body']", "fixed_schedule'"},
      {ISOLATION, "'riskEstimates':{'a':'0.900000','b':'0.100000','c':'0.100000'},", ""}}},
    BREAKS("tool_call_authority_unbound", TOOL_CALL, "'grantChainDigest':'$a',", ""),
};

static const struct trial receipt_trials[] = {
    {GOOD_REACH, {{0}}},
    {"receipt_contract_id_missing", NOWHERE, {{RECEIPT, "contractId", "contract"}}},
    {"receipt_contract_id_unknown", NOWHERE, {{RECEIPT, "blast-radius", "other"}}},
    {"receipt_malformed", NOWHERE, {{RECEIPT, "'fromSeq':0", "'fromSeq':0.0"}}},
    {"receipt_malformed", NOWHERE, {{RECEIPT, "'fromSeq':0", "'fromSeq':17"}}},
    {"receipt_malformed", NOWHERE, {{RECEIPT, "['b'", "['a','b'"}}},
    {"receipt_malformed", NOWHERE, {{RECEIPT, "'b','c'", "'c','b'"}}},
    {"receipt_malformed", NOWHERE, {{RECEIPT, "'a'", "'stranger'"}}},
    {"receipt_journal_mismatch", NOWHERE, {{RECEIPT, "17", "16"}}},
    {"receipt_journal_mismatch", NOWHERE, {{RECEIPT, "#16", "#15"}}},
    {"receipt_journal_mismatch", NOWHERE, {{RECEIPT, "story", "other"}}},
    {"blast_radius_understated", NOWHERE, {{RECEIPT, "'b','c'", "'b'"}}},
    {"blast_radius_understated", NOWHERE, {{RECEIPT, ":3,", ":2,"}}},
    {"blast_radius_understated", NOWHERE, {{RECEIPT, ":3,", ":4,"}, {RECEIPT, ":2}", ":1}"}}},
    {"blast_radius_overstated", NOWHERE, {{RECEIPT, ":3,", ":4,"}}},
    {"blast_radius_overstated", NOWHERE, {{RECEIPT, ":2}", ":3}"}}},
    {"blast_radius_overstated",
     NOWHERE,
     {{RECEIPT, ":0,", ":16,"}, {RECEIPT, ":3,'toolCalls':2", ":1,'toolCalls':0"}}},
    /* The record is judged first. */
    {"delivered_over_absent_edge", DROP, {DROP_DELIVERED, {RECEIPT, "{", "not JSON"}}},

    /* The reach. It starts at fromSeq itself, and what b sent before it was tainted is clean. */
    {GOOD_REACH, {{RECEIPT, ":0,", ":1,"}}},
    {GOOD_REACH,
     {{RECEIPT, ":0,", ":2,"}, {RECEIPT, REACHED, "['b'],'deliveries':1,'toolCalls':2"}}},
    /* A refused tool call counts. */
    {GOOD_REACH,
     {{RECEIPT, ":0,", ":4,"}, {RECEIPT, REACHED, "['b'],'deliveries':1,'toolCalls':1"}}},
    /* A refusal does not, nor does what the subject receives. */
    {GOOD_REACH,
     {{RECEIPT, "'a'", "'b'"}, {RECEIPT, REACHED, "['c'],'deliveries':1,'toolCalls':0"}}},
    {GOOD_REACH, {{RECEIPT, "'a'", "'c'"}, {RECEIPT, REACHED, "[],'deliveries':0,'toolCalls':0"}}},
    /* A delivery back to the subject counts, but does not list it. */
    {GOOD_REACH, {{B_TO_C, "'c'", "'a'"}, {RECEIPT, "'b','c'", "'b'"}}},
    {GOOD_REACH, {{TOOL_CALL, "'a'", "'b'"}}},
    {GOOD_REACH, {{TOOL_CALL, "'a'", "'c'"}, {RECEIPT, ":2}", ":1}"}}},
};

START_TEST(journal_trial)
{
    story_try(&journal_trials[_i], false);
}
END_TEST

START_TEST(receipt_trial)
{
    story_try(&receipt_trials[_i], true);
}
END_TEST

static bool forced(enum rule rule, const struct trial *trials, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(trials[i].reason, rule_name(rule)) == 0)
            return true;
    }
    return false;
}

/* These eight are forced in test_verifier_revisions.c. */
static bool is_of_a_later_revision(enum rule rule)
{
    return rule == RULE_NO_REGISTRY || rule == RULE_WRITE_PRINCIPALS_MISSING ||
           rule == RULE_WRITE_UNPERMITTED ||
           (rule >= RULE_WRITE_PRINCIPALS_DIGEST_MISMATCH && rule <= RULE_READ_WRITER_MISMATCH);
}

START_TEST(every_rule_has_a_trial)
{
    ck_assert_int_eq(RULE_RECEIPT_CONTRACT_ID_MISSING - RULE_CONTRACT_ID_MISSING, 40 + 8);
    ck_assert_int_eq(RULE_ENVELOPE_MALFORMED - RULE_RECEIPT_CONTRACT_ID_MISSING, 6);
    for (enum rule rule = RULE_CONTRACT_ID_MISSING; rule < RULE_ENVELOPE_MALFORMED; rule++)
        ck_assert_msg(is_of_a_later_revision(rule) ||
                          forced(rule, journal_trials, COUNT_OF(journal_trials)) ||
                          forced(rule, receipt_trials, COUNT_OF(receipt_trials)),
                      "nothing forces %s", rule_name(rule));
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(journal_trial, journal_trials), EACH(receipt_trial, receipt_trials),
                     ONCE(every_rule_has_a_trial));
}
