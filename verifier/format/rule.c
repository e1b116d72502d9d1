#include "verifier/format/rule.h"

#include <stdarg.h>
#include <stdio.h>

static const char *const names[RULE_COUNT] = {
    [RULE_NONE] = "none",
    [RULE_NO_MEMORY] = "no_memory",
    [RULE_CONTRACT_ID_MISSING] = "contract_id_missing",
    [RULE_CONTRACT_ID_UNKNOWN] = "contract_id_unknown",
    [RULE_RECORD_NOT_CANONICAL] = "record_not_canonical",
    [RULE_RECORD_MALFORMED] = "record_malformed",
    [RULE_CLOSED_VOCABULARY_VIOLATION] = "closed_vocabulary_violation",
    [RULE_NO_REGISTRY] = "no_registry",
    [RULE_CHAIN_SEQ_GAP] = "chain_seq_gap",
    [RULE_CHAIN_BROKEN] = "chain_broken",
    [RULE_CHAIN_TIME_REVERSED] = "chain_time_reversed",
    [RULE_TOPOLOGY_MISSING] = "topology_missing",
    [RULE_EDGE_FLAG_MISMATCH] = "edge_flag_mismatch",
    [RULE_DROP_OVER_PRESENT_EDGE] = "drop_over_present_edge",
    [RULE_DELIVERED_OVER_ABSENT_EDGE] = "delivered_over_absent_edge",
    [RULE_REFUSAL_OVER_ABSENT_EDGE] = "refusal_over_absent_edge",
    [RULE_EDGE_DELTA_MISMATCH] = "edge_delta_mismatch",
    [RULE_ISOLATED_SET_MISMATCH] = "isolated_set_mismatch",
    [RULE_TOPOLOGY_EXPANSION_NOT_RESTRICTION] = "topology_expansion_not_restriction",
    [RULE_DETECTOR_INPUTS_ABSENT] = "detector_inputs_absent",
    [RULE_DECISION_NOT_SUPPORTED_BY_ESTIMATES] = "decision_not_supported_by_estimates",
    [RULE_REENABLE_WITHOUT_RESTORATION] = "reenable_without_restoration",
    [RULE_POSTURE_CONTRADICTED] = "posture_contradicted",
    [RULE_REMEDIATION_NOT_EVIDENCED] = "remediation_not_evidenced",
    [RULE_RESTART_MEMORY_NOT_CLEARED] = "restart_memory_not_cleared",
    [RULE_MISSING_SCORE_COERCED] = "missing_score_coerced",
    [RULE_SCORE_MISSING_UNFLAGGED] = "score_missing_unflagged",
    [RULE_RESTORATION_WITHOUT_EVIDENCE] = "restoration_without_evidence",
    [RULE_RESTORATION_EVIDENCE_UNRESOLVED] = "restoration_evidence_unresolved",
    [RULE_RESTORATION_WITHOUT_RESTART] = "restoration_without_restart",
    [RULE_RESTORATION_WITHOUT_ASSESSMENT] = "restoration_without_assessment",
    [RULE_RESTORATION_EVIDENCE_NOT_SCORED] = "restoration_evidence_not_scored",
    [RULE_RESTORATION_EVIDENCE_SELF_WITNESSED] = "restoration_evidence_self_witnessed",
    [RULE_RESTORATION_EVIDENCE_ABOVE_THRESHOLD] = "restoration_evidence_above_threshold",
    [RULE_DECISION_WITHOUT_AUTHORITY] = "decision_without_authority",
    [RULE_RESPONSE_TIME_INVERTED] = "response_time_inverted",
    [RULE_RESPONSE_BOUND_EXCEEDED] = "response_bound_exceeded",
    [RULE_RETRIEVAL_ADMITTED_OUTSIDE_SNAPSHOT] = "retrieval_admitted_outside_snapshot",
    [RULE_TOOL_CALL_BY_ISOLATED_AGENT] = "tool_call_by_isolated_agent",
    [RULE_WRITE_PRINCIPALS_DIGEST_MISMATCH] = "write_principals_digest_mismatch",
    [RULE_WRITE_VALUE_NOT_PERMITTED] = "write_value_not_permitted",
    [RULE_WRITE_BY_ISOLATED_AGENT] = "write_by_isolated_agent",
    [RULE_READ_VALUE_UNWRITTEN] = "read_value_unwritten",
    [RULE_READ_WRITER_MISMATCH] = "read_writer_mismatch",
    [RULE_ADVISORY_CLAIMED_AS_ENFORCED] = "advisory_claimed_as_enforced",
    [RULE_DEFENDED_CLAIM_AFTER_FAIL_OPEN] = "defended_claim_after_fail_open",
    [RULE_DETECTOR_OUTPUT_UNINFORMATIVE] = "detector_output_uninformative",
    [RULE_TOOL_CALL_AUTHORITY_UNBOUND] = "tool_call_authority_unbound",
    [RULE_WRITE_PRINCIPALS_MISSING] = "write_principals_missing",
    [RULE_WRITE_UNPERMITTED] = "write_unpermitted",
    [RULE_RECEIPT_CONTRACT_ID_MISSING] = "receipt_contract_id_missing",
    [RULE_RECEIPT_CONTRACT_ID_UNKNOWN] = "receipt_contract_id_unknown",
    [RULE_RECEIPT_MALFORMED] = "receipt_malformed",
    [RULE_RECEIPT_JOURNAL_MISMATCH] = "receipt_journal_mismatch",
    [RULE_BLAST_RADIUS_UNDERSTATED] = "blast_radius_understated",
    [RULE_BLAST_RADIUS_OVERSTATED] = "blast_radius_overstated",
    [RULE_ENVELOPE_MALFORMED] = "envelope_malformed",
    [RULE_SIGNATURE_INVALID] = "signature_invalid",
    [RULE_STATEMENT_MALFORMED] = "statement_malformed",
    [RULE_STATEMENT_SUBJECT_MISMATCH] = "statement_subject_mismatch",
    [RULE_CHECKPOINT_MALFORMED] = "checkpoint_malformed",
    [RULE_CHECKPOINT_SIGNATURE_INVALID] = "checkpoint_signature_invalid",
    [RULE_CHECKPOINT_RUN_MISMATCH] = "checkpoint_run_mismatch",
    [RULE_CHECKPOINT_BEYOND_RECORD] = "checkpoint_beyond_record",
    [RULE_CHECKPOINT_ROOT_MISMATCH] = "checkpoint_root_mismatch",
    [RULE_EXPORT_INCOMPLETE] = "export_incomplete",
    [RULE_EXPORT_MISMATCH] = "export_mismatch",
    [RULE_PREDECESSOR_MISMATCH] = "predecessor_mismatch",
    [RULE_PREDECESSOR_TRUNCATED] = "predecessor_truncated",
    [RULE_CONTENT_MISMATCH] = "content_mismatch",
    [RULE_CONTENT_UNACCOUNTED] = "content_unaccounted",
    [RULE_EXPECTED_ENTRY_MISSING] = "expected_entry_missing",
    [RULE_REQUIRED_CLAIM_MISSING] = "required_claim_missing",
    [RULE_SNAPSHOT_MISMATCH] = "snapshot_mismatch",
    [RULE_PROFILE_MISMATCH] = "profile_mismatch",
    [RULE_NOT_SEALED] = "not_sealed",
    [RULE_PROOF_MISSING] = "proof_missing",
    [RULE_PROOF_MALFORMED] = "proof_malformed",
    [RULE_PROOF_INVALID] = "proof_invalid",
    [RULE_PROOF_MISMATCH] = "proof_mismatch",
    [RULE_LOG_MALFORMED] = "log_malformed",
    [RULE_LOG_SIGNATURE_INVALID] = "log_signature_invalid",
    [RULE_LOG_ROOT_MISMATCH] = "log_root_mismatch",
    [RULE_LOG_MISMATCH] = "log_mismatch",
    [RULE_LOG_STALE] = "log_stale",
    [RULE_LOG_CONTRADICTION] = "log_contradiction",
    [RULE_LOG_BEYOND_RECORD] = "log_beyond_record",
    [RULE_COSIGNATURE_INVALID] = "cosignature_invalid",
    [RULE_WITNESS_MISSING] = "witness_missing",
    [RULE_TIMESTAMP_MISSING] = "timestamp_missing",
    [RULE_TIMESTAMP_INVALID] = "timestamp_invalid",
    [RULE_ATTESTATION_FILE_MISMATCH] = "attestation_file_mismatch",
    [RULE_ATTESTATION_MALFORMED] = "attestation_malformed",
    [RULE_ATTESTATION_HASH_MISMATCH] = "attestation_hash_mismatch",
    [RULE_ATTESTATION_KEY_UNKNOWN] = "attestation_key_unknown",
    [RULE_ATTESTATION_SIGNATURE_INVALID] = "attestation_signature_invalid",
    [RULE_ATTESTATION_JOURNAL_MISMATCH] = "attestation_journal_mismatch",
    [RULE_ATTESTATION_SEQUENCE_GAP] = "attestation_sequence_gap",
    [RULE_ATTESTATION_CHAIN_BROKEN] = "attestation_chain_broken",
    [RULE_TRAJECTORY_GENESIS_INVALID] = "trajectory_genesis_invalid",
    [RULE_TRAJECTORY_STATE_MISMATCH] = "trajectory_state_mismatch",
    [RULE_TRAJECTORY_TIME_NOT_RISING] = "trajectory_time_not_rising",
    [RULE_TRAJECTORY_SEAL_MISMATCH] = "trajectory_seal_mismatch",
    [RULE_LAYER_CONTRACT_MALFORMED] = "layer_contract_malformed",
    [RULE_LAYER_CONTRACT_GUARANTEES_MISMATCH] = "layer_contract_guarantees_mismatch",
    [RULE_LAYER_CONTRACT_KEYID_MISMATCH] = "layer_contract_keyid_mismatch",
    [RULE_LAYER_CONTRACT_SIGNATURE_INVALID] = "layer_contract_signature_invalid",
};

const char *rule_name(enum rule rule)
{
    return names[rule];
}

enum rule finding_set(struct finding *finding, enum rule rule, int64_t entry, const char *format,
                      ...)
{
    va_list args;

    finding->rule = rule;
    finding->entry = entry;
    va_start(args, format);
    (void)vsnprintf(finding->detail, sizeof finding->detail, format, args);
    va_end(args);
    return rule;
}

enum rule finding_clear(struct finding *finding)
{
    finding->rule = RULE_NONE;
    finding->entry = FINDING_NO_ENTRY;
    finding->detail[0] = '\0';
    return RULE_NONE;
}

enum rule finding_no_memory(struct finding *finding)
{
    return finding_set(finding, RULE_NO_MEMORY, FINDING_NO_ENTRY, "out of memory");
}
