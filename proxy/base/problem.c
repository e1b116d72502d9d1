#include "proxy/base/problem.h"

#include "journal/emit.h"
#include "verifier/base/vet.h"

#include <microhttpd.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static const struct {
    enum problem_cause cause;
    unsigned status;
    const char *code;
} kinds[] = {[PROBLEM_RULE] = {CAUSE_BAD_INPUT, MHD_HTTP_UNPROCESSABLE_CONTENT, NULL},
#define AS_ROW(name, cause, status, code) [PROBLEM_##name] = {CAUSE_##cause, status, code},
             PROBLEM_KINDS(AS_ROW)
#undef AS_ROW
};

PRINTF_LIKE(4, 0)
static void set(struct problem *problem, enum problem_kind kind, const char *code,
                const char *format, va_list args)
{
    if (problem->kind != PROBLEM_NONE)
        return;
    problem->kind = kind;
    problem->code = code;
    vsnprintf(problem->detail, sizeof problem->detail, format, args);
    /* The detail may quote bytes from a path, or have been cut inside a character. */
    if (utf8_is_valid(problem->detail, strlen(problem->detail)))
        return;
    for (char *at = problem->detail; *at != '\0'; at++) {
        if ((unsigned char)*at > 0x7F)
            *at = '?';
    }
}

void problem_set(struct problem *problem, enum problem_kind kind, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    set(problem, kind, kinds[kind].code, format, args);
    va_end(args);
}

void problem_of_rule(struct problem *problem, enum rule rule, const char *format, ...)
{
    va_list args;

    if (rule == RULE_NO_MEMORY) {
        problem_no_memory(problem);
        return;
    }
    va_start(args, format);
    set(problem, PROBLEM_RULE, rule_name(rule), format, args);
    va_end(args);
}

void problem_of_finding(struct problem *problem, const struct finding *finding)
{
    problem_of_rule(problem, finding->rule, "%s", finding->detail);
}

void problem_of_fault(struct problem *problem, const struct fault *fault)
{
    static const enum problem_kind kind_of[] = {
        [FAULT_NONE] = PROBLEM_JOURNAL_UNAVAILABLE,
        [FAULT_NOT_FOUND] = PROBLEM_RUN_NOT_FOUND,
        [FAULT_BAD_RECEIPT] = PROBLEM_BAD_RECEIPT,
        [FAULT_BAD_RANGE] = PROBLEM_BAD_RANGE,
        [FAULT_DAMAGED] = PROBLEM_JOURNAL_DAMAGED,
        [FAULT_UNAVAILABLE] = PROBLEM_JOURNAL_UNAVAILABLE,
        [FAULT_ELSEWHERE] = PROBLEM_OWNER_UNAVAILABLE,
    };

    problem_set(problem, kind_of[fault->kind], "%s", fault->detail);
}

void problem_no_memory(struct problem *problem)
{
    problem_set(problem, PROBLEM_NO_MEMORY, NO_MEMORY_DETAIL);
}

enum problem_cause problem_cause(const struct problem *problem)
{
    return kinds[problem->kind].cause;
}

unsigned problem_status(const struct problem *problem)
{
    return kinds[problem->kind].status;
}

void problem_write(const struct problem *problem, struct buf *out)
{
    emit_open(out, NULL, '{');
    emit_string(out, "type", "about:blank");
    emit_string(out, "title", MHD_get_reason_phrase_for(problem_status(problem)));
    emit_int(out, "status", problem_status(problem));
    emit_string(out, "code", problem->code);
    emit_string(out, "detail", problem->detail);
    emit_close(out, '}');
}
