/* The errors that the API gives, as RFC 9457 problems. */
#ifndef CORDON_PROXY_BASE_PROBLEM_H
#define CORDON_PROXY_BASE_PROBLEM_H

#include "journal/store/fault.h"
#include "verifier/base/buf.h"
#include "verifier/format/rule.h"

#define PROBLEM_MEDIA_TYPE "application/problem+json"
#define NO_MEMORY_DETAIL "the proxy is out of memory: try again later"

/* The families of problems, for code that treats several kinds alike. */
enum problem_cause {
    CAUSE_NONE,
    CAUSE_BAD_INPUT,    /* The text cannot be read, or breaks a rule. */
    CAUSE_WRONG_TARGET, /* What the request names is not there, or not in the state that it needs.
                         */
    CAUSE_REFUSED,      /* The caller may not do this. */
    CAUSE_NOT_NOW,      /* The same request may pass later. */
    CAUSE_UPSTREAM,     /* An agent, a tool or a service of the defence failed. */
    CAUSE_PROXY,        /* Cordon or its store failed. */
};

/* One row for each: name, cause, HTTP status, code. */
#define PROBLEM_KINDS(X)                                                                           \
    X(HELD, NOT_NOW, 202, "held")                                                                  \
    X(INVALID_JSON, BAD_INPUT, 400, "invalid_json")                                                \
    X(UNKNOWN_MEMBER, BAD_INPUT, 400, "unknown_member")                                            \
    X(INVALID_REQUEST, BAD_INPUT, 400, "invalid_request")                                          \
    X(INVALID_PATH, BAD_INPUT, 400, "invalid_path")                                                \
    X(HEADER_MISMATCH, BAD_INPUT, 400, "header_mismatch")                                          \
    X(PUSH_CLOSED, BAD_INPUT, 400, "push_not_supported")                                           \
    X(UNSUPPORTED, BAD_INPUT, 400, "unsupported_operation")                                        \
    X(UNAUTHENTICATED, REFUSED, 401, "unauthenticated")                                            \
    X(FORBIDDEN, REFUSED, 403, "forbidden")                                                        \
    X(EDGE_ABSENT, REFUSED, 403, "edge_absent")                                                    \
    X(PERMIT_REVOKED, REFUSED, 403, "permit_revoked")                                              \
    X(PURPOSE, REFUSED, 403, "purpose_out_of_scope")                                               \
    X(AUTHORITY_CHAIN, REFUSED, 403, "authority_chain_violation")                                  \
    X(TOOL_REFUSED, REFUSED, 403, "tool_refused")                                                  \
    X(RETRIEVAL_REFUSED, REFUSED, 403, "retrieval_refused")                                        \
    X(NOT_FOUND, WRONG_TARGET, 404, "not_found")                                                   \
    X(RUN_NOT_FOUND, WRONG_TARGET, 404, "run_not_found")                                           \
    X(AGENT_NOT_FOUND, WRONG_TARGET, 404, "agent_not_found")                                       \
    X(TOOL_NOT_FOUND, WRONG_TARGET, 404, "tool_not_found")                                         \
    X(METHOD_NOT_FOUND, WRONG_TARGET, 404, "method_not_found")                                     \
    X(SESSION_NOT_FOUND, WRONG_TARGET, 404, "session_not_found")                                   \
    X(TASK_NOT_FOUND, WRONG_TARGET, 404, "task_not_found")                                         \
    X(INTENT_NOT_FOUND, WRONG_TARGET, 404, "intent_not_found")                                     \
    X(HOLD_NOT_FOUND, WRONG_TARGET, 404, "hold_not_found")                                         \
    X(ASSURANCE_NOT_FOUND, WRONG_TARGET, 404, "assurance_not_found")                               \
    X(SAFEGUARD_NOT_FOUND, WRONG_TARGET, 404, "safeguard_not_found")                               \
    X(CONTENT_NOT_KEPT, WRONG_TARGET, 404, "content_not_kept")                                     \
    X(METHOD_NOT_ALLOWED, WRONG_TARGET, 405, "method_not_allowed")                                 \
    X(RUN_EXISTS, WRONG_TARGET, 409, "run_exists")                                                 \
    X(RUN_SEALED, WRONG_TARGET, 409, "run_sealed")                                                 \
    X(ALERTS_PENDING, WRONG_TARGET, 409, "alerts_pending")                                         \
    X(RUN_NOT_SEALED, WRONG_TARGET, 409, "run_not_sealed")                                         \
    X(AGENT_NEEDED, WRONG_TARGET, 409, "agent_needed")                                             \
    X(HOLD_RESOLVED, WRONG_TARGET, 409, "hold_resolved")                                           \
    X(RESULT_EXISTS, WRONG_TARGET, 409, "result_exists")                                           \
    X(ASSURANCE_EXISTS, WRONG_TARGET, 409, "assurance_exists")                                     \
    X(SAFEGUARD_DECIDED, WRONG_TARGET, 409, "safeguard_decided")                                   \
    X(CONTENT_GONE, WRONG_TARGET, 410, "content_gone")                                             \
    X(PRECONDITION_FAILED, WRONG_TARGET, 412, "precondition_failed")                               \
    X(BODY_TOO_LARGE, BAD_INPUT, 413, "body_too_large")                                            \
    X(UNSUPPORTED_ENCODING, BAD_INPUT, 415, "unsupported_encoding")                                \
    X(LIMIT_EXCEEDED, BAD_INPUT, 422, "limit_exceeded")                                            \
    X(MALFORMED, BAD_INPUT, 422, "record_malformed")                                               \
    X(VOCABULARY, BAD_INPUT, 422, "closed_vocabulary_violation")                                   \
    X(DERIVED_MISMATCH, BAD_INPUT, 422, "derived_member_mismatch")                                 \
    X(BAD_RECEIPT, BAD_INPUT, 422, "invalid_receipt_request")                                      \
    X(BAD_RANGE, BAD_INPUT, 422, "entries_out_of_range")                                           \
    X(BUDGET_EXHAUSTED, REFUSED, 429, "budget_exhausted")                                          \
    X(TOO_MANY_OPEN, NOT_NOW, 429, "too_many_open_requests")                                       \
    X(INBOX_FULL, NOT_NOW, 429, "inbox_full")                                                      \
    X(THROTTLED, NOT_NOW, 429, "throttled")                                                        \
    X(HEAD_TOO_LARGE, BAD_INPUT, 431, "head_too_large")                                            \
    X(JOURNAL_DAMAGED, PROXY, 500, "journal_damaged")                                              \
    X(UPSTREAM_FAILED, UPSTREAM, 502, "upstream_failed")                                           \
    X(UPSTREAM_REDIRECT, UPSTREAM, 502, "upstream_redirect")                                       \
    X(REPLY_TOO_LARGE, UPSTREAM, 502, "reply_too_large")                                           \
    X(JOURNAL_UNAVAILABLE, PROXY, 503, "journal_unavailable")                                      \
    X(OWNER_UNAVAILABLE, PROXY, 503, "owner_unavailable")                                          \
    X(DEFENCE_UNAVAILABLE, NOT_NOW, 503, "defence_unavailable")                                    \
    X(BUFFERS_FULL, PROXY, 503, "buffers_full")                                                    \
    X(SHUTTING_DOWN, PROXY, 503, "shutting_down")                                                  \
    X(NO_MEMORY, PROXY, 503, "out_of_memory")                                                      \
    X(UPSTREAM_TIMEOUT, UPSTREAM, 504, "upstream_timeout")                                         \
    X(DISK_FULL, PROXY, 507, "disk_full")

enum problem_kind {
    PROBLEM_NONE,
    PROBLEM_RULE, /* An entry would break a rule of the journal, whose name is the code. */
#define AS_ENUM(name, cause, status, code) PROBLEM_##name,
    PROBLEM_KINDS(AS_ENUM)
#undef AS_ENUM
    PROBLEM_KIND_COUNT
};

/* Starts zeroed, and keeps the first problem that it is given. */
struct problem {
    enum problem_kind kind;
    const char *code;
    char detail[600];
    int place; /* Where in a file the problem is, as input_visit notes it. */
};

void problem_set(struct problem *problem, enum problem_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* A 422 whose code is the name of the rule. */
void problem_of_rule(struct problem *problem, enum rule rule, const char *format, ...)
    PRINTF_LIKE(3, 4);
void problem_of_finding(struct problem *problem, const struct finding *finding);
void problem_of_fault(struct problem *problem, const struct fault *fault);
void problem_no_memory(struct problem *problem);

enum problem_cause problem_cause(const struct problem *problem);
/* The HTTP status of its answer. Decide by the kind or the cause, never by this. */
unsigned problem_status(const struct problem *problem);

/* Adds the problem's JSON. */
void problem_write(const struct problem *problem, struct buf *out);

/* Sets the problem and is false, for `return PROBLEM(...)`. */
#define PROBLEM(problem, ...) (problem_set(problem, __VA_ARGS__), false)

#endif
