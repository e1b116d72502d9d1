/* MCP over Streamable HTTP, with sessions or without: what the agent sends. */
#include "proxy/base/text.h"
#include "proxy/gate/gate.h"
#include "proxy/http/address.h"
#include "proxy/http/headers.h"
#include "proxy/relay/mcp/description.h"
#include "proxy/relay/mcp/rebuild.h"
#include "proxy/relay/mcp/refusal.h"
#include "proxy/relay/mcp/reply.h"
#include "proxy/relay/mcp/resumption.h"
#include "proxy/relay/mcp/tasks.h"
#include "proxy/relay/rpc.h"
#include "verifier/base/base64.h"

enum {
    LEAST_RATIONED_BYTES = 256, /* Even an empty request says something by being made. */
};

static void propose_tool_call(struct relayed *relayed, const char *name, struct proposal *out,
                              struct problem *problem)
{
    struct buf *tool = &((struct mcp *)relayed->state)->tool;
    const char *server = relayed_peer_name(relayed);

    buf_printf(tool, "%s/%s", server, name);
    if (tool->failed)
        problem_no_memory(problem);
    out->tool = out->use.name = buf_text(tool);
    out->use.form = TOOL_MCP;
    out->labels.hold = CITES_ANY_HOLD;
    relayed->call_name = tool->failed ? "" : tool->data + strlen(server) + 1;
}

/* `name` is the tool that the request is, if the treatment gives it an entry. */
static void propose(struct relayed *relayed, enum treatment treatment, const char *name,
                    struct span params, struct proposal *out, struct problem *problem)
{
    const size_t bytes = relayed->body->len + relayed->headers.len;

    if (treatment == ENTRY) {
        propose_tool_call(relayed, name, out, problem);
        return;
    }
    out->kind = ATTEMPT_SESSION;
    out->unrecorded_bytes = bytes > LEAST_RATIONED_BYTES ? bytes : LEAST_RATIONED_BYTES;
    if (treatment == RATIONED_OR_REBUILT &&
        (bytes > UNRECORDED_MOST_BYTES || ((struct mcp *)relayed->state)->isolated) &&
        mcp_rebuild(relayed, params, problem)) {
        out->kind = ATTEMPT_BARE_SESSION;
        out->unrecorded_bytes = LEAST_RATIONED_BYTES;
    }
}

/* The gates go by the body, and a newer server may go by the header. */
static void check_header(const struct relayed *relayed, const char *name, const struct buf *value,
                         struct problem *problem)
{
    const char *given = headers_find(&relayed->headers, name);
    struct buf encoded = {0};

    /* A server decodes what looks encoded, even if the body spells it the same. */
    if (given == NULL ||
        (strcmp(given, buf_text(value)) == 0 && !text_matches("=?base64?*?=", given)))
        return;
    buf_add_text(&encoded, "=?base64?");
    base64_add(&encoded, value->data, value->len);
    buf_add_text(&encoded, "?=");
    if (encoded.failed || strcmp(given, encoded.data) != 0)
        problem_set(problem, PROBLEM_HEADER_MISMATCH, "the header %s does not agree with the body",
                    name);
    buf_free(&encoded);
}

static void read_call(struct relayed *relayed, const struct rpc *rpc, struct proposal *out,
                      struct problem *problem)
{
    enum {
        NAME,
        URI,
        TASK,
        ARGUMENTS,
        COUNT
    };
    struct mcp *mcp = relayed->state;
    const char *method = span_name(rpc->method, "method", &mcp->method, problem);
    const enum treatment treatment =
        channel_treatment(relayed->peer, CHANNEL_CALLER_METHOD, method);
    const bool is_tool = method_is(mcp, "tools/call");
    struct span params[COUNT];
    struct buf name = {0};
    size_t subject = NAME;

    span_pick(rpc->params, WORDS("name", "uri", "taskId", "arguments"), false, params, problem);
    if (text_matches("resources/*", method))
        subject = URI;
    else if (text_matches("tasks/*", method))
        subject = TASK;
    if (params[subject].at != NULL || is_tool)
        span_name(params[subject], subject == URI ? "uri" : "name", &name, problem);
    /* A client's notification may speak of a task that it runs itself, and not of the server's. */
    mcp_read_named_tasks(method, rpc->params,
                         text_matches("notifications/*", method) ? ID_NAMED : mcp_task_use(relayed),
                         out, problem);
    mcp->understood = problem->kind == PROBLEM_NONE;
    mcp->calls_tool = is_tool;
    relayed->arguments = is_tool ? params[ARGUMENTS] : rpc->params;
    relayed->repeatable = treatment != ENTRY && text_matches("*/list", method);
    out->use.arguments = relayed->arguments;
    out->use.params = rpc->params;
    out->use.shows_contents = relayed->repeatable && !method_is(mcp, "tools/list");
    /* A task's result is that of whichever tool made the task. */
    out->use.unsure = subject == TASK;
    relayed->listens = method_is(mcp, "subscriptions/listen");
    check_header(relayed, "Mcp-Method", &mcp->method, problem);
    if (params[subject].at != NULL)
        check_header(relayed, "Mcp-Name", &name, problem);
    if (treatment == REFUSED)
        problem_set(problem, PROBLEM_METHOD_NOT_FOUND,
                    "the proxy does not relay the method \"%.100s\"", method);
    else
        propose(relayed, treatment, is_tool ? buf_text(&name) : method, rpc->params, out, problem);
    buf_free(&name);
}

/* An answer names no method, so its shape has to tell what it answers. An empty one is a ping's. */
static void read_answer(struct relayed *relayed, const struct rpc *rpc, struct proposal *out,
                        struct problem *problem)
{
    static const char *const prompts[] = {"sampling/createMessage", "elicitation/create",
                                          "roots/list", "response"};
    const bool empty = span_is(rpc->result, '{') && !span_next(rpc->result, &(struct member){0});
    struct mcp *mcp = relayed->state;
    struct span marks[COUNT_OF(prompts) - 1];
    size_t i = 0;

    span_pick(rpc->result, WORDS("model", "action", "roots"), false, marks, problem);
    while (i < COUNT_OF(marks) && marks[i].at == NULL)
        i++;
    for (size_t other = i + 1; other < COUNT_OF(marks); other++) {
        if (marks[other].at != NULL)
            problem_set(problem, PROBLEM_INVALID_REQUEST,
                        "a result has at most one of \"model\", \"action\" and \"roots\"");
    }
    out->use.arguments = rpc->result.at != NULL ? rpc->result : rpc->error;
    mcp_read_named_tasks("", rpc->result, ID_NAMED, out, problem);
    mcp->understood = problem->kind == PROBLEM_NONE;
    check_header(relayed, "Mcp-Method", &mcp->method, problem);
    propose(relayed,
            channel_treatment(relayed->peer, CHANNEL_MCP_OTHER, empty ? "empty answer" : "answer"),
            prompts[i], (struct span){0}, out, problem);
}

static void read_request(struct relayed *relayed, struct proposal *out, struct problem *problem)
{
    struct mcp *mcp = relayed->state;
    struct rpc rpc;

    if (strcmp(relayed->call->request->method, "POST") != 0)
        return;
    mcp->was_parsed = true;
    rpc = rpc_read(span_parse(relayed->body, problem), problem);
    if (problem->kind != PROBLEM_NONE)
        return;
    if (rpc.method.at == NULL) {
        read_answer(relayed, &rpc, out, problem);
        return;
    }
    mcp->id = rpc.id;
    read_call(relayed, &rpc, out, problem);
    mcp_note_request(mcp, &rpc);
    mcp_prepare_resumption(relayed, problem);
}

static void begin(struct relayed *relayed, struct proposal *out, struct problem *problem)
{
    const struct run *run = relayed->call->run;
    const struct request *request = relayed->call->request;
    const char *origin = request_header(request, "Origin");
    const char *session = headers_find(&relayed->headers, SESSION_HEADER);
    const char *version = headers_find(&relayed->headers, VERSION_HEADER);
    struct mcp *mcp = relayed->state;

    mcp->stateless = version != NULL && strcmp(version, FIRST_STATELESS_VERSION) >= 0;
    mcp->isolated = run_isolates(run, out->agent);
    mcp->attests_documents =
        run_header(run)->has_snapshot_root || run_claims(run)[CLAIM_RETRIEVAL_ATTESTED];
    relayed->listens = strcmp(request->method, "GET") == 0;
    out->use.shows_contents = relayed->listens;
    if (session != NULL) {
        proposal_add_id(out, ID_USED, BINDING_SESSION, session);
        mcp->old_session = bindings_predates_tasks(
            run, (struct handle){BINDING_SESSION, relayed_peer_name(relayed), session, out->agent});
    }
    if (origin != NULL && !address_trusts(origin))
        problem_set(problem, PROBLEM_FORBIDDEN, "requests from this Origin are not relayed");
    else if (strlen(relayed->path) > 1 || request->query != NULL)
        problem_set(
            problem, PROBLEM_INVALID_PATH,
            "an MCP server has one URL: put any path or query in its \"url\", and none here");
    else if (strcmp(request->method, "POST") == 0)
        relayed->content_type =
            JSON_MEDIA_TYPE; /* Under another, a server could read other text. */
    else if (!relayed->listens && strcmp(request->method, "DELETE") != 0)
        problem_set(problem, PROBLEM_METHOD_NOT_ALLOWED,
                    "an MCP server takes GET, POST and DELETE");
    else if (request->body.len > 0)
        problem_set(problem, PROBLEM_INVALID_REQUEST, "only a POST to an MCP server has a body");
    else
        propose(relayed, channel_treatment(relayed->peer, CHANNEL_MCP_OTHER, request->method),
                request->method, (struct span){0}, out, problem);
    if (relayed->listens && !is_in_session(relayed) &&
        headers_find(&relayed->headers, LAST_EVENT_HEADER) != NULL)
        proposal_object(
            out, PROBLEM_TOOL_REFUSED,
            "a stream is resumed only in a session, since the events could be another agent's");
    else if (relayed->listens && problem->kind == PROBLEM_NONE)
        mcp_read_resumption(relayed, problem);
    relayed->path = "";
}

static bool look_up(const struct relayed *relayed, struct problem *problem)
{
    return listing_look_up(&((struct mcp *)relayed->state)->listing, relayed,
                           mcp_task_use(relayed) == ID_NAMED, problem);
}

static void clean_up(struct relayed *relayed)
{
    struct mcp *mcp = relayed->state;

    buf_free(&mcp->method);
    buf_free(&mcp->tool);
    buf_free(&mcp->rebuilt);
    buf_free(&mcp->id_suffix);
    buf_free(&mcp->resumed_id);
    buf_free(&mcp->traceparent);
    buf_free(&mcp->tracestate);
    buf_free(&mcp->id_text);
    buf_free(&mcp->prompt);
    listing_clear(&mcp->listing);
}

const struct adapter mcp_adapter = {
    .state_size = sizeof(struct mcp),
    .begin = begin,
    .read_request = read_request,
    .read_head = mcp_read_head,
    .read_reply = mcp_read_reply,
    .is_dispensable = mcp_is_dispensable,
    .look_up = look_up,
    .word = mcp_word,
    .describe = mcp_describe,
    .clean_up = clean_up,
};
