/* Some clients drop their whole session over any status but a success, so a problem comes as a
 * success wherever it can. A stateless client has no session to lose, and goes by the status. */
#include "proxy/relay/mcp/refusal.h"

#include "journal/emit.h"
#include "proxy/relay/rpc.h"

enum {
    MCP_HEADER_MISMATCH = -32020,
};

static void emit_refused_result(struct buf *out, struct span id, const struct problem *problem)
{
    char text[sizeof problem->detail + 64];

    snprintf(text, sizeof text, "Refused: %s: %s", problem->code, problem->detail);
    rpc_begin_response(out, id);
    emit_open(out, "result", '{');
    emit_string(out, "resultType", "complete");
    emit_bool(out, "isError", true);
    emit_open(out, "content", '[');
    emit_open(out, NULL, '{');
    emit_string(out, "type", "text");
    emit_string(out, "text", text);
    buf_add_text(out, "}]}}");
}

static void word_response(const struct mcp *mcp, struct span id, const struct problem *problem,
                          struct wording *out)
{
    const bool failed = problem_cause(problem) == CAUSE_UPSTREAM;

    /* Of a status, a client that is still negotiating shows no more than the number. A redirect's
     * cure has to be seen, and the handshake that the client falls back to fails the same way. */
    out->status = failed && mcp->stateless && problem->kind != PROBLEM_UPSTREAM_REDIRECT
                      ? problem_status(problem)
                      : 200;
    out->is_response = true;
    out->as_stream = mcp->resumes;
    if (mcp->calls_tool && !failed)
        emit_refused_result(&out->body, id, problem);
    else
        rpc_emit_error(&out->body, id,
                       problem->kind == PROBLEM_TASK_NOT_FOUND
                           ? RPC_INVALID_PARAMS
                           : RPC_OWN_CODES - (int)problem_status(problem),
                       problem);
}

/* The request is a GET or a DELETE, or its body makes no sense or has not been parsed. */
static void word_unread(const struct relayed *relayed, const struct problem *problem,
                        struct wording *out)
{
    const struct mcp *mcp = relayed->state;
    const struct span id = rpc_glimpse_id(&relayed->call->request->body);
    const bool too_much = mcp->was_parsed ? problem->kind == PROBLEM_LIMIT_EXCEEDED
                                          : problem->kind == PROBLEM_TOOL_REFUSED ||
                                                problem->kind == PROBLEM_THROTTLED;

    if (relayed->listens && problem->kind == PROBLEM_TOOL_REFUSED) {
        out->status = 405;
        rpc_emit_error(&out->body, mcp->id, RPC_OWN_CODES - 403, problem);
    } else if (too_much && id.at != NULL && !mcp->stateless) {
        word_response(mcp, id, problem, out);
    }
}

/* The stateless revision has dropped `tasks/result`, so its server would not get to the task. */
static bool lacks_method(const struct mcp *mcp, const struct problem *problem)
{
    return problem->kind == PROBLEM_METHOD_NOT_FOUND ||
           (problem->kind == PROBLEM_TASK_NOT_FOUND && mcp->stateless &&
            method_is(mcp, "tasks/result"));
}

void mcp_word(const struct relayed *relayed, enum stop stop, const struct problem *problem,
              struct wording *out)
{
    const struct mcp *mcp = relayed->state;
    const enum problem_cause cause = problem_cause(problem);

    (void)stop;
    if (problem->kind == PROBLEM_HEADER_MISMATCH) {
        out->status = problem_status(problem);
        rpc_emit_error(&out->body, mcp->id, MCP_HEADER_MISMATCH, problem);
    } else if (!mcp->understood || problem->kind == PROBLEM_SESSION_NOT_FOUND) {
        word_unread(relayed, problem, out);
    } else if (mcp->id.at == NULL) {
        out->status = mcp->stateless && (cause == CAUSE_UPSTREAM || cause == CAUSE_PROXY) ? 0 : 202;
        out->only_a_header = true;
    } else if (lacks_method(mcp, problem)) {
        out->status = mcp->stateless ? 404 : 200;
        rpc_emit_error(&out->body, mcp->id, RPC_METHOD_NOT_FOUND, problem);
    } else {
        word_response(mcp, mcp->id, problem, out);
    }
}
