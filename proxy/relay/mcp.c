/* MCP over Streamable HTTP, with sessions or without: what the agent sends, and how it is refused.
 */
#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/http/address.h"
#include "proxy/http/headers.h"
#include "proxy/relay/mcp_reply.h"
#include "proxy/relay/rpc.h"
#include "proxy/run/bindings.h"
#include "verifier/base/base64.h"

#include <string.h>

#define SESSION_HEADER "Mcp-Session-Id"
#define FIRST_STATELESS_VERSION "2026-07-28"

enum {
    MCP_HEADER_MISMATCH = -32020
};

struct mcp {
    struct span id;
    struct buf method;
    struct buf tool;
    struct buf session;
    bool understood; /* It is known what kind of answer the client waits for. */
    bool stateless;
};

/* These carry none of the agent's data out, and ask for none. */
static const char *const *const session_methods = WORDS(
    "initialize", "server/discover", "ping", "tools/list", "resources/list",
    "resources/templates/list", "prompts/list", "logging/setLevel", "resources/unsubscribe",
    "notifications/initialized", "notifications/cancelled", "notifications/roots/list_changed");
/* Each of these is a tool call, under its own name. */
static const char *const *const data_methods =
    WORDS("resources/read", "resources/subscribe", "prompts/get", "completion/complete",
          "tasks/get", "tasks/result", "tasks/list", "tasks/cancel", "tasks/update",
          "notifications/progress", "notifications/tasks/status");

static struct mcp *mcp_of(struct exchange *exchange)
{
    return (struct mcp *)exchange->own;
}

static bool method_is(const struct mcp *mcp, const char *method)
{
    return strcmp(buf_text(&mcp->method), method) == 0;
}

static struct handle session_of(const struct exchange *exchange, const char *id)
{
    return (struct handle){BINDING_SESSION, exchange->peer, id, exchange->asked.agent};
}

static void name_tool(struct exchange *exchange, const char *name)
{
    struct buf *tool = &mcp_of(exchange)->tool;

    buf_printf(tool, "%s/%s", exchange->peer, name);
    if (tool->failed)
        problem_no_memory(&exchange->call->problem);
    exchange->asked.kind = ATTEMPT_TOOL_CALL;
    exchange->asked.tool = buf_text(tool);
    exchange->asked.labels.hold = CITES_ANY_HOLD;
    exchange->call_name = tool->failed ? "" : tool->data + strlen(exchange->peer) + 1;
}

/* The gates go by the body, and a newer server may go by the header. */
static void check_header(struct exchange *exchange, const char *name, const struct buf *value)
{
    const char *given = headers_find(&exchange->headers, name);
    struct buf encoded = {0};

    /* A server decodes what looks encoded, even if the body spells it the same. */
    if (given == NULL ||
        (strcmp(given, buf_text(value)) == 0 && !text_matches("=?base64?*?=", given)))
        return;
    buf_add_text(&encoded, "=?base64?");
    base64_add(&encoded, value->data, value->len);
    buf_add_text(&encoded, "?=");
    if (encoded.failed || strcmp(given, encoded.data) != 0)
        problem_set(&exchange->call->problem, PROBLEM_HEADER_MISMATCH,
                    "the header %s does not agree with the body", name);
    buf_free(&encoded);
}

static void read_call(struct exchange *exchange, const struct rpc *rpc)
{
    enum {
        NAME,
        URI,
        TASK,
        ARGUMENTS,
        META,
        COUNT
    };
    struct problem *problem = &exchange->call->problem;
    struct mcp *mcp = mcp_of(exchange);
    const char *method = span_name(rpc->method, "method", &mcp->method, problem);
    struct span params[COUNT];
    struct buf name = {0};
    size_t subject = NAME;

    span_pick(rpc->params, WORDS("name", "uri", "taskId", "arguments", "_meta"), false, params,
              problem);
    if (text_matches("resources/*", method))
        subject = URI;
    else if (text_matches("tasks/*", method))
        subject = TASK;
    if (params[subject].at != NULL || method_is(mcp, "tools/call"))
        span_name(params[subject], subject == URI ? "uri" : "name", &name, problem);
    mcp->understood = problem->kind == PROBLEM_NONE;
    exchange->arguments = method_is(mcp, "tools/call") ? params[ARGUMENTS] : rpc->params;
    check_header(exchange, "Mcp-Method", &mcp->method);
    if (params[subject].at != NULL)
        check_header(exchange, "Mcp-Name", &name);
    if (method_is(mcp, "tools/call"))
        name_tool(exchange, buf_text(&name));
    else if (vocabulary_find(data_methods, method) >= 0)
        name_tool(exchange, method);
    else if ((exchange->standing = method_is(mcp, "subscriptions/listen")))
        exchange->asked.kind = ATTEMPT_TOOL_RESULT;
    else if (vocabulary_find(session_methods, method) < 0)
        problem_set(problem, PROBLEM_METHOD_NOT_FOUND,
                    "the proxy does not relay the method \"%.100s\"", method);
    buf_free(&name);
}

/* A response names no method, so its shape has to tell what it answers. An empty one is a ping's.
 */
static void read_answer(struct exchange *exchange, const struct rpc *rpc)
{
    static const char *const questions[] = {"sampling/createMessage", "elicitation/create",
                                            "roots/list", "response"};
    struct span marks[COUNT_OF(questions) - 1];
    size_t i = 0;

    span_pick(rpc->result, WORDS("model", "action", "roots"), false, marks,
              &exchange->call->problem);
    while (i < COUNT_OF(marks) && marks[i].at == NULL)
        i++;
    for (size_t other = i + 1; other < COUNT_OF(marks); other++) {
        if (marks[other].at != NULL)
            problem_set(&exchange->call->problem, PROBLEM_INVALID_REQUEST,
                        "a result has at most one of \"model\", \"action\" and \"roots\"");
    }
    mcp_of(exchange)->understood = exchange->call->problem.kind == PROBLEM_NONE;
    check_header(exchange, "Mcp-Method", &mcp_of(exchange)->method);
    if (!span_is(rpc->result, '{') || span_next(rpc->result, &(struct member){0}))
        name_tool(exchange, questions[i]);
}

static void read_message(struct exchange *exchange)
{
    struct problem *problem = &exchange->call->problem;
    const struct rpc rpc = rpc_read(span_parse(&exchange->call->request->body, problem), problem);

    /* Under another type or charset, the server could read other text than the gates did. */
    exchange->content_type = JSON_MEDIA_TYPE;
    if (problem->kind != PROBLEM_NONE)
        return;
    if (rpc.method.at == NULL) {
        read_answer(exchange, &rpc);
        return;
    }
    mcp_of(exchange)->id = rpc.id;
    read_call(exchange, &rpc);
}

static void read_request(struct exchange *exchange)
{
    struct request *request = exchange->call->request;
    struct problem *problem = &exchange->call->problem;
    const char *origin = request_header(request, "Origin");
    const char *session = headers_find(&exchange->headers, SESSION_HEADER);
    const char *version = headers_find(&exchange->headers, "MCP-Protocol-Version");
    struct mcp *mcp = mcp_of(exchange);

    mcp->stateless = version != NULL && strcmp(version, FIRST_STATELESS_VERSION) >= 0;
    exchange->asked.kind = ATTEMPT_SESSION;
    exchange->standing = strcmp(request->method, "GET") == 0;
    if (origin != NULL && !address_trusts(origin))
        problem_set(problem, PROBLEM_FORBIDDEN, "requests from this Origin are not relayed");
    else if (strlen(exchange->path) > 1 || request->query != NULL)
        problem_set(
            problem, PROBLEM_INVALID_PATH,
            "an MCP server has one URL: put any path or query in its \"url\", and none here");
    else if (session != NULL &&
             bindings_owner(exchange->call->run, session_of(exchange, session)) != OWNED_BY_AGENT)
        problem_set(problem, PROBLEM_SESSION_NOT_FOUND,
                    "this agent has no such session: initialize again");
    else if (strcmp(request->method, "POST") == 0)
        read_message(exchange);
    else if (!exchange->standing && strcmp(request->method, "DELETE") != 0)
        problem_set(problem, PROBLEM_METHOD_NOT_ALLOWED,
                    "an MCP server takes GET, POST and DELETE");
    else if (request->body.len > 0)
        problem_set(problem, PROBLEM_INVALID_REQUEST, "only a POST to an MCP server has a body");
    else if (exchange->standing)
        exchange->asked.kind = ATTEMPT_TOOL_RESULT;
    exchange->path = "";
    if (session != NULL)
        buf_add_text(&mcp->session, session);
}

static void read_head(struct exchange *exchange)
{
    const char *given = headers_find(&exchange->headers, SESSION_HEADER);
    const struct mcp *mcp = mcp_of(exchange);
    bool success = exchange->fetch.status / 100 == 2;
    struct run *run = exchange->call->run;

    if (success && given != NULL && method_is(mcp, "initialize"))
        bindings_add(run, session_of(exchange, given));
    else if (mcp->session.len > 0 && success &&
             strcmp(exchange->call->request->method, "DELETE") == 0)
        bindings_remove(run, session_of(exchange, mcp->session.data));
}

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

/* A client drops its session over most statuses, so a refusal comes as a success wherever it can.
 */
static void word(struct exchange *exchange, enum stop stop, const struct problem *problem,
                 struct wording *out)
{
    const struct mcp *mcp = mcp_of(exchange);
    bool failure = problem_status(problem) == 502 || problem_status(problem) == 504;

    if (problem->kind == PROBLEM_HEADER_MISMATCH) {
        out->status = problem_status(problem);
        rpc_emit_error(&out->body, mcp->id, MCP_HEADER_MISMATCH, problem);
    } else if (!mcp->understood) {
        out->status = exchange->standing && problem->kind == PROBLEM_TOOL_REFUSED ? 405 : 0;
        if (out->status != 0)
            rpc_emit_error(&out->body, mcp->id, RPC_OWN_CODES - 403, problem);
    } else if (mcp->id.at == NULL) {
        out->status =
            problem_status(problem) < 500 || problem->kind == PROBLEM_DEFENCE_UNAVAILABLE ? 202 : 0;
        if (stop == STOP_REQUEST)
            request_add_header(exchange->call->request, "Cordon-Refused", problem->code);
    } else if (problem->kind == PROBLEM_METHOD_NOT_FOUND) {
        out->status = mcp->stateless ? 404 : 200;
        rpc_emit_error(&out->body, mcp->id, RPC_METHOD_NOT_FOUND, problem);
    } else {
        out->status = failure ? problem_status(problem) : 200;
        out->is_response = true;
        if (method_is(mcp, "tools/call") && !failure)
            emit_refused_result(&out->body, mcp->id, problem);
        else
            rpc_emit_error(&out->body, mcp->id, RPC_OWN_CODES - (int)problem_status(problem),
                           problem);
    }
}

static void clean_up(struct exchange *exchange)
{
    buf_free(&mcp_of(exchange)->method);
    buf_free(&mcp_of(exchange)->tool);
    buf_free(&mcp_of(exchange)->session);
}

const struct protocol mcp_protocol = {
    .headers = WORDS(PASSED_HEADERS, SESSION_HEADER, "MCP-Protocol-Version", "Last-Event-ID",
                     "Mcp-Method", "Mcp-Name", "Mcp-Param-*"),
    .state_size = sizeof(struct mcp),
    .read_request = read_request,
    .read_head = read_head,
    .read_reply = mcp_read_reply,
    .word = word,
    .clean_up = clean_up,
};
