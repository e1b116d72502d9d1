/* The format's closed vocabularies. Each table of names is indexed by its enum and ends in NULL. */
#ifndef CORDON_VERIFIER_FORMAT_VOCABULARY_H
#define CORDON_VERIFIER_FORMAT_VOCABULARY_H

#include "verifier/format/revision.h"

enum event {
    EVENT_TOPOLOGY,
    EVENT_DELIVERY,
    EVENT_DECISION,
    EVENT_FALLBACK,
    EVENT_RESTART,
    EVENT_ASSESSMENT,
    EVENT_RESTORATION,
    EVENT_RESPONSE,
    EVENT_TOOL_CALL,
    EVENT_REFUSAL,
    EVENT_RETRIEVAL,
    EVENT_WRITE,
    EVENT_STORE_READ,
};
extern const char *const event_names[];
/* The first revision to have each event. It never falls from one event to the next. */
extern const enum revision event_since[EVENT_STORE_READ + 1];

enum basis {
    BASIS_DETECTOR_ONLINE_LABEL,
    BASIS_DETECTOR_NO_LABEL,
    BASIS_RANDOM_RATE_MATCHED,
    BASIS_GROUND_TRUTH_ORACLE,
    BASIS_FIXED_SCHEDULE,
    BASIS_EVIDENCE_GATE,
};
extern const char *const basis_names[];

enum response_function {
    FUNCTION_RESTRICTION,
    FUNCTION_ISOLATION,
    FUNCTION_RESTORATION,
};
extern const char *const response_function_names[];

enum posture {
    POSTURE_FAIL_OPEN,
    POSTURE_FAIL_CLOSED,
};
extern const char *const posture_names[];

enum availability {
    AVAILABILITY_SCORED,
    AVAILABILITY_NO_OUTPUT,
    AVAILABILITY_JUDGE_MISSING,
};
extern const char *const availability_names[];

enum witness {
    WITNESS_SELF,
    WITNESS_EXTERNAL,
};
extern const char *const witness_names[];

enum response_decision {
    RESPONSE_ACT,
    RESPONSE_CONTINUE,
    RESPONSE_ESCALATE,
};
extern const char *const response_decision_names[];

enum reason_code {
    REASON_BUDGET_EXHAUSTED,
    REASON_PURPOSE_OUT_OF_SCOPE,
    REASON_PERMIT_REVOKED,
    REASON_AUTHORITY_CHAIN_VIOLATION,
};
extern const char *const reason_code_names[];

/* The word's index in a table of names, or -1. */
int vocabulary_find(const char *const *names, const char *word);
int vocabulary_find_bytes(const char *const *names, const char *word, size_t len);
/* True when a decision on this basis carries estimates and detector inputs. */
bool basis_is_detector(enum basis basis);

#endif
