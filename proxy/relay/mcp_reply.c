#include "proxy/relay/mcp_reply.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/relay/rpc.h"
#include "proxy/run/policy.h"
#include "verifier/base/base64.h"

#include <string.h>

static struct passage passage_for(const struct exchange *exchange, enum attempt_kind kind)
{
    return (struct passage){.run = exchange->call->run,
                            .attempt = {.kind = kind,
                                        .agent = exchange->asked.agent,
                                        .token = exchange->asked.token,
                                        .continues = true,
                                        .inspected = true}};
}

/* Journals the attempt only if it is refused. */
static void try_out(struct passage *passage, struct problem *problem)
{
    gates_judge(passage->run, &passage->attempt, &passage->verdict);
    if (passage_passed(passage) || problem->kind != PROBLEM_NONE)
        return;
    passage_record(passage);
    *problem = passage->verdict.problem;
}

static const char *tool_named(const struct exchange *exchange, struct span name, struct buf *tool,
                              struct problem *problem)
{
    struct buf text = {0};

    buf_clear(tool);
    buf_printf(tool, "%s/%s", exchange->peer, span_name(name, "name", &text, problem));
    if (tool->failed)
        problem_no_memory(problem);
    buf_free(&text);
    return buf_text(tool);
}

/* A server's request is a prompt to the agent. It arrives only if the agent could answer it. */
static void judge_question(const struct exchange *exchange, struct span method,
                           struct problem *problem)
{
    struct passage passage = passage_for(exchange, ATTEMPT_TOOL_CALL);
    struct buf tool = {0};

    passage.attempt.tool = tool_named(exchange, method, &tool, problem);
    if (problem->kind == PROBLEM_NONE &&
        vocabulary_find(WORDS("ping", "roots/list"), tool.data + strlen(exchange->peer) + 1) < 0)
        try_out(&passage, problem);
    buf_free(&tool);
}

static bool is_notification(struct span method, struct problem *problem)
{
    struct buf name = {0};
    bool is = text_matches("notifications/*", span_name(method, "method", &name, problem));

    buf_free(&name);
    return is;
}

static void add_document(struct span content, bool encoded, struct buf *digests,
                         struct problem *problem)
{
    struct buf bytes = {0};
    struct digest digest;

    if (content.at == NULL)
        return;
    if (!span_text(content, &bytes) || (encoded && !base64_decode(&bytes)))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "a resource is neither text nor base64");
    digest = digest_of(bytes.data, bytes.len);
    buf_add(digests, &digest, sizeof digest);
    if (bytes.failed || digests->failed)
        problem_no_memory(problem);
    buf_free(&bytes);
}

/* The result passes whole or not at all, so none is admitted unless each would be. */
static void judge_documents(struct exchange *exchange, struct span contents,
                            struct problem *problem)
{
    struct passage passage = passage_for(exchange, ATTEMPT_RETRIEVAL);
    struct buf digests = {0};
    struct span forms[2];

    for (struct member item = {0}; span_next(contents, &item);) {
        span_pick(item.value, WORDS("text", "blob"), false, forms, problem);
        add_document(forms[0], false, &digests, problem);
        add_document(forms[1], true, &digests, problem);
    }
    for (size_t at = 0; at < digests.len && problem->kind == PROBLEM_NONE; at += DIGEST_BYTES) {
        memcpy(&passage.attempt.digest, digests.data + at, DIGEST_BYTES);
        try_out(&passage, problem);
    }
    for (size_t at = 0; at < digests.len && problem->kind == PROBLEM_NONE; at += DIGEST_BYTES) {
        memcpy(&passage.attempt.digest, digests.data + at, DIGEST_BYTES);
        passage_record(&passage);
        *problem = passage.verdict.problem;
    }
    exchange->passage.follows_entries = true;
    buf_free(&digests);
}

static void emit_granted(const struct exchange *exchange, struct span tools, struct buf *out,
                         struct problem *problem)
{
    struct buf tool = {0};
    struct span name;

    emit_open(out, "tools", '[');
    for (struct member item = {0}; span_next(tools, &item);) {
        span_pick(item.value, WORDS("name"), false, &name, problem);
        if (gates_grant(exchange->call->run, exchange->asked.agent,
                        tool_named(exchange, name, &tool, problem)))
            emit_span(out, NULL, item.value);
    }
    emit_close(out, ']');
    buf_free(&tool);
}

/* Filters `tools`, if given. A shared cache would hand one agent what was judged for another. */
static void rewrite_result(const struct exchange *exchange, const struct rpc *rpc,
                           struct span tools, struct buf *out, struct problem *problem)
{
    rpc_begin_response(out, rpc->id);
    emit_open(out, "result", '{');
    for (struct member member = {0}; span_next(rpc->result, &member);) {
        if (member.value.at == tools.at)
            emit_granted(exchange, tools, out, problem);
        else if (span_key_resembles(member.key, "cacheScope"))
            emit_string(out, "cacheScope", "private");
        else
            emit_member(out, &member);
    }
    buf_add_text(out, "}}");
}

void mcp_read_reply(struct exchange *exchange, struct span message, struct buf *replacement,
                    struct problem *problem)
{
    enum {
        TOOLS,
        CONTENTS,
        QUESTIONS,
        SCOPE,
        COUNT
    };
    const struct run *run = exchange->call->run;
    const bool *claimed = run_claims(run);
    struct problem flaw = {0};
    const struct rpc rpc = rpc_read(message, exchange->fetch.status < 400 ? problem : &flaw);
    struct span result[COUNT], method;

    if (rpc.method.at != NULL && (rpc.id.at != NULL || !is_notification(rpc.method, problem)))
        judge_question(exchange, rpc.method, problem);
    span_pick(rpc.result, WORDS("tools", "contents", "inputRequests", "cacheScope"), false, result,
              problem);
    for (struct member question = {0}; span_next(result[QUESTIONS], &question);) {
        span_pick(question.value, WORDS("method"), false, &method, problem);
        judge_question(exchange, method, problem);
    }
    if (result[CONTENTS].at != NULL &&
        (run_header(run)->has_snapshot_root || claimed[CLAIM_RETRIEVAL_ATTESTED]))
        judge_documents(exchange, result[CONTENTS], problem);
    if (span_is(result[TOOLS], '[') && (policy_of(run, exchange->asked.agent)->tools != NULL ||
                                        claimed[CLAIM_AUTHORITY_CHAIN_CHECKED]))
        rewrite_result(exchange, &rpc, result[TOOLS], replacement, problem);
    else if (result[SCOPE].at != NULL)
        rewrite_result(exchange, &rpc, (struct span){0}, replacement, problem);
}
