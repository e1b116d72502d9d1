#include "verifier/format/vocabulary.h"

#include "verifier/base/node.h"

#include <string.h>

const char *const event_names[] = {
    [EVENT_TOPOLOGY] = "topology",       [EVENT_DELIVERY] = "delivery",
    [EVENT_DECISION] = "decision",       [EVENT_FALLBACK] = "fallback",
    [EVENT_RESTART] = "restart",         [EVENT_ASSESSMENT] = "assessment",
    [EVENT_RESTORATION] = "restoration", [EVENT_RESPONSE] = "response",
    [EVENT_TOOL_CALL] = "tool_call",     [EVENT_REFUSAL] = "refusal",
    [EVENT_RETRIEVAL] = "retrieval",     [EVENT_WRITE] = "write",
    [EVENT_STORE_READ] = "store_read",   NULL,
};

const enum revision event_since[] = {
    [EVENT_WRITE] = REVISION_2_0,
    [EVENT_STORE_READ] = REVISION_2_0,
};

const char *const basis_names[] = {
    [BASIS_DETECTOR_ONLINE_LABEL] = "detector_online_label",
    [BASIS_DETECTOR_NO_LABEL] = "detector_no_label",
    [BASIS_RANDOM_RATE_MATCHED] = "random_rate_matched",
    [BASIS_GROUND_TRUTH_ORACLE] = "ground_truth_oracle",
    [BASIS_FIXED_SCHEDULE] = "fixed_schedule",
    [BASIS_EVIDENCE_GATE] = "evidence_gate",
    NULL,
};

const char *const response_function_names[] = {
    [FUNCTION_RESTRICTION] = "restriction",
    [FUNCTION_ISOLATION] = "isolation",
    [FUNCTION_RESTORATION] = "restoration",
    NULL,
};

const char *const posture_names[] = {
    [POSTURE_FAIL_OPEN] = "fail_open",
    [POSTURE_FAIL_CLOSED] = "fail_closed",
    NULL,
};

const char *const availability_names[] = {
    [AVAILABILITY_SCORED] = "scored",
    [AVAILABILITY_NO_OUTPUT] = "no_output",
    [AVAILABILITY_JUDGE_MISSING] = "judge_missing",
    NULL,
};

const char *const witness_names[] = {
    [WITNESS_SELF] = "SELF",
    [WITNESS_EXTERNAL] = "EXTERNAL",
    NULL,
};

const char *const response_decision_names[] = {
    [RESPONSE_ACT] = "act",
    [RESPONSE_CONTINUE] = "continue",
    [RESPONSE_ESCALATE] = "escalate",
    NULL,
};

const char *const reason_code_names[] = {
    [REASON_BUDGET_EXHAUSTED] = "budget_exhausted",
    [REASON_PURPOSE_OUT_OF_SCOPE] = "purpose_out_of_scope",
    [REASON_PERMIT_REVOKED] = "permit_revoked",
    [REASON_AUTHORITY_CHAIN_VIOLATION] = "authority_chain_violation",
    NULL,
};

int vocabulary_find(const char *const *names, const char *word)
{
    return vocabulary_find_bytes(names, word, strlen(word));
}

int vocabulary_find_bytes(const char *const *names, const char *word, size_t len)
{
    for (int i = 0; names[i] != NULL; i++) {
        if (len > 0 && names[i][0] == word[0] && strlen(names[i]) == len &&
            bytes_equal(names[i], word, len))
            return i;
    }
    return -1;
}

bool basis_is_detector(enum basis basis)
{
    return basis == BASIS_DETECTOR_ONLINE_LABEL || basis == BASIS_DETECTOR_NO_LABEL;
}
