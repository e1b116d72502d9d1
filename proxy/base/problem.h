/* The errors that the API gives, as RFC 9457 problems. */
#ifndef CORDON_PROXY_BASE_PROBLEM_H
#define CORDON_PROXY_BASE_PROBLEM_H

#include "journal/fault.h"
#include "verifier/buf.h"
#include "verifier/rule.h"

#define PROBLEM_MEDIA_TYPE "application/problem+json"

/* One row for each: name, status, code. */
#define PROBLEM_KINDS(X)                                                                           \
    X(HELD, 202, "held")                                                                           \
    X(INVALID_JSON, 400, "invalid_json")                                                           \
    X(UNKNOWN_MEMBER, 400, "unknown_member")                                                       \
    X(INVALID_REQUEST, 400, "invalid_request")                                                     \
    X(INVALID_PATH, 400, "invalid_path")                                                           \
    X(HEADER_MISMATCH, 400, "header_mismatch")                                                     \
    X(PUSH_CLOSED, 400, "push_not_supported")                                                      \
    X(UNSUPPORTED, 400, "unsupported_operation")                                                   \
    X(UNAUTHENTICATED, 401, "unauthenticated")                                                     \
    X(FORBIDDEN, 403, "forbidden")                                                                 \
    X(EDGE_ABSENT, 403, "edge_absent")                                                             \
    X(PERMIT_REVOKED, 403, "permit_revoked")                                                       \
    X(PURPOSE, 403, "purpose_out_of_scope")                                                        \
    X(AUTHORITY_CHAIN, 403, "authority_chain_violation")                                           \
    X(TOOL_REFUSED, 403, "tool_refused")                                                           \
    X(RETRIEVAL_REFUSED, 403, "retrieval_refused")                                                 \
    X(NOT_FOUND, 404, "not_found")                                                                 \
    X(RUN_NOT_FOUND, 404, "run_not_found")                                                         \
    X(AGENT_NOT_FOUND, 404, "agent_not_found")                                                     \
    X(TOOL_NOT_FOUND, 404, "tool_not_found")                                                       \
    X(METHOD_NOT_FOUND, 404, "method_not_found")                                                   \
    X(SESSION_NOT_FOUND, 404, "session_not_found")                                                 \
    X(TASK_NOT_FOUND, 404, "task_not_found")                                                       \
    X(INTENT_NOT_FOUND, 404, "intent_not_found")                                                   \
    X(HOLD_NOT_FOUND, 404, "hold_not_found")                                                       \
    X(ASSURANCE_NOT_FOUND, 404, "assurance_not_found")                                             \
    X(SAFEGUARD_NOT_FOUND, 404, "safeguard_not_found")                                             \
    X(METHOD_NOT_ALLOWED, 405, "method_not_allowed")                                               \
    X(RUN_EXISTS, 409, "run_exists")                                                               \
    X(RUN_SEALED, 409, "run_sealed")                                                               \
    X(RUN_NOT_SEALED, 409, "run_not_sealed")                                                       \
    X(AGENT_NEEDED, 409, "agent_needed")                                                           \
    X(HOLD_RESOLVED, 409, "hold_resolved")                                                         \
    X(ASSURANCE_EXISTS, 409, "assurance_exists")                                                   \
    X(SAFEGUARD_DECIDED, 409, "safeguard_decided")                                                 \
    X(PRECONDITION_FAILED, 412, "precondition_failed")                                             \
    X(BODY_TOO_LARGE, 413, "body_too_large")                                                       \
    X(LIMIT_EXCEEDED, 422, "limit_exceeded")                                                       \
    X(MALFORMED, 422, "record_malformed")                                                          \
    X(VOCABULARY, 422, "closed_vocabulary_violation")                                              \
    X(DERIVED_MISMATCH, 422, "derived_member_mismatch")                                            \
    X(BAD_RECEIPT, 422, "invalid_receipt_request")                                                 \
    X(BAD_RANGE, 422, "entries_out_of_range")                                                      \
    X(BUDGET_EXHAUSTED, 429, "budget_exhausted")                                                   \
    X(TOO_MANY_OPEN, 429, "too_many_open_requests")                                                \
    X(INBOX_FULL, 429, "inbox_full")                                                               \
    X(THROTTLED, 429, "throttled")                                                                 \
    X(JOURNAL_DAMAGED, 500, "journal_damaged")                                                     \
    X(UPSTREAM_FAILED, 502, "upstream_failed")                                                     \
    X(UPSTREAM_REDIRECT, 502, "upstream_redirect")                                                 \
    X(REPLY_TOO_LARGE, 502, "reply_too_large")                                                     \
    X(JOURNAL_UNAVAILABLE, 503, "journal_unavailable")                                             \
    X(OWNER_UNAVAILABLE, 503, "owner_unavailable")                                                 \
    X(DEFENCE_UNAVAILABLE, 503, "defence_unavailable")                                             \
    X(BUFFERS_FULL, 503, "buffers_full")                                                           \
    X(SHUTTING_DOWN, 503, "shutting_down")                                                         \
    X(NO_MEMORY, 503, "out_of_memory")                                                             \
    X(UPSTREAM_TIMEOUT, 504, "upstream_timeout")                                                   \
    X(DISK_FULL, 507, "disk_full")

enum problem_kind {
#define AS_ENUM(name, status, code) PROBLEM_##name,
    PROBLEM_KINDS(AS_ENUM)
#undef AS_ENUM
    PROBLEM_KIND_COUNT
};

/* Starts zeroed, and keeps the first problem that it is given. */
struct problem {
    unsigned status; /* 0 while there is none. */
    const char *code;
    char detail[600];
};

void problem_set(struct problem *problem, enum problem_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* A 422 whose code is the name of the rule. */
void problem_of_rule(struct problem *problem, enum rule rule, const char *format, ...)
    PRINTF_LIKE(3, 4);
void problem_of_finding(struct problem *problem, const struct finding *finding);
void problem_of_fault(struct problem *problem, const struct fault *fault);
void problem_no_memory(struct problem *problem);

bool problem_is(const struct problem *problem, enum problem_kind kind);

/* Adds the problem's JSON. */
void problem_write(const struct problem *problem, struct buf *out);

/* Sets the problem and is false, for `return PROBLEM(...)`. */
#define PROBLEM(problem, ...) (problem_set(problem, __VA_ARGS__), false)

#endif
