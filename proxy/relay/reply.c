#include "proxy/relay/reply.h"

#include "proxy/http/headers.h"

#include <string.h>

void reply_begin(struct exchange *exchange)
{
    buf_clear(&exchange->headers);
    for (struct header_field field = {0}; headers_next(&exchange->fetch.reply_headers, &field);) {
        if (headers_listed(exchange->protocol->headers, field.name))
            headers_add(&exchange->headers, field.name, field.value);
    }
    exchange->passage.wrapping.method = NULL;
    if (exchange->protocol->read_head != NULL)
        exchange->protocol->read_head(exchange);
}

void reply_pass_headers(struct exchange *exchange)
{
    for (struct header_field field = {0}; headers_next(&exchange->headers, &field);) {
        if (!headers_listed(WORDS(PASSED_HEADERS, LABEL_HEADERS), field.name) &&
            headers_find(&exchange->headers, field.name) == field.value)
            request_add_header(exchange->call->request, field.name, field.value);
    }
}

bool reply_read(struct exchange *exchange, const struct buf *json, struct buf *replacement,
                struct problem *problem)
{
    struct problem flaw = {0};
    struct span value;

    if (exchange->protocol->read_reply == NULL || (json->len == 0 && !json->failed))
        return true;
    value = span_parse(json, &flaw);
    /* Servers word their errors as they like, and no client takes one for a result. */
    if ((flaw.kind == PROBLEM_INVALID_JSON || flaw.kind == PROBLEM_INVALID_REQUEST) &&
        exchange->fetch.status >= 400)
        return true;
    if (flaw.kind == PROBLEM_NONE)
        exchange->protocol->read_reply(exchange, value, replacement, &flaw);
    if (json->failed || replacement->failed)
        problem_no_memory(problem);
    /* The flaw's detail would quote a reply that no gate has passed. */
    else if (problem_cause(&flaw) == CAUSE_BAD_INPUT)
        problem_set(
            problem, PROBLEM_UPSTREAM_FAILED,
            "the upstream's reply is not one JSON object that can be read in one way only (%s)",
            flaw.code);
    else if (flaw.kind != PROBLEM_NONE)
        *problem = flaw;
    return problem->kind == PROBLEM_NONE;
}

struct attempt reply_attempt(const struct exchange *exchange, const struct buf *body)
{
    const struct attempt *asked = &exchange->asked;
    struct attempt reply = {.kind = asked->kind == ATTEMPT_SESSION ? ATTEMPT_SESSION
                                                                   : ATTEMPT_TOOL_RESULT,
                            .agent = asked->agent,
                            .token = asked->token,
                            .body = body};

    if (asked->kind == ATTEMPT_SEND) {
        reply.kind = ATTEMPT_REPLY;
        reply.agent = asked->receiver;
        reply.receiver = asked->agent;
        memcpy(reply.labels.purpose, asked->labels.purpose, sizeof reply.labels.purpose);
        labels_read(&reply.labels, &exchange->headers, exchange->call->run, &(struct problem){0});
    }
    return reply;
}

bool reply_is_welcome(const struct exchange *exchange, struct problem *problem)
{
    static const struct buf nothing;
    struct attempt attempt = reply_attempt(exchange, &nothing);
    struct verdict verdict;

    attempt.continues = attempt.inspected = true;
    gates_judge(exchange->call->run, &attempt, &verdict);
    if (verdict.kind != VERDICT_PASS)
        *problem = verdict.problem;
    return verdict.kind == VERDICT_PASS;
}

struct wording reply_word(struct exchange *exchange, enum stop stop, const struct problem *problem)
{
    struct wording wording = {.status = stop == STOP_REPLY ? 202 : 0};

    exchange->call->request->logged.code = problem->code;
    if (exchange->protocol->word != NULL)
        exchange->protocol->word(exchange, stop, problem, &wording);
    if (stop == STOP_STREAM && wording.body.len == 0)
        problem_write(problem, &wording.body);
    return wording;
}
