#include "proxy/relay/mcp/reply.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/http/headers.h"
#include "proxy/relay/mcp/description.h"
#include "proxy/relay/mcp/tasks.h"
#include "proxy/relay/rpc.h"
#include "verifier/base/base64.h"

/* The members of a result that Cordon reads. */
enum {
    TOOLS,
    TASKS,
    SCOPE,
    CONTENTS,
    PROMPTS,
    RESULT_COUNT
};

void mcp_read_head(const struct relayed *relayed, struct proposal *out)
{
    const char *given = headers_find(&relayed->reply_headers, SESSION_HEADER);
    const char *used = headers_find(&relayed->headers, SESSION_HEADER);

    if (relayed->status / 100 != 2)
        return;
    if (given != NULL && method_is(relayed->state, "initialize"))
        proposal_add_id(out, ID_GIVEN, BINDING_SESSION, given);
    else if (used != NULL && strcmp(relayed->call->request->method, "DELETE") == 0)
        proposal_add_id(out, ID_DROPPED, BINDING_SESSION, used);
}

/* Fills the buffer with the server's name, a slash and this name, and returns the last. */
static const char *name_tool(const struct relayed *relayed, struct span name, struct buf *tool,
                             struct problem *problem)
{
    struct buf text = {0};

    buf_clear(tool);
    buf_printf(tool, "%s/%s", relayed_peer_name(relayed), span_name(name, "name", &text, problem));
    buf_free(&text);
    if (!tool->failed)
        return tool->data + strlen(relayed_peer_name(relayed)) + 1;
    problem_no_memory(problem);
    return "";
}

/* A stream that listens outside a session may be told of what any agent's calls have caused. */
static bool is_shared_stream(const struct relayed *relayed)
{
    return relayed->listens && !is_in_session(relayed);
}

static void read_method(const struct relayed *relayed, const struct rpc *rpc, enum channel channel,
                        struct proposal *out, struct problem *problem)
{
    struct buf tool = {0};
    const char *method = name_tool(relayed, rpc->method, &tool, problem);

    if (channel_treatment(relayed->peer, channel, method) != UNRECORDED)
        proposal_add_prompt(out, buf_text(&tool));
    mcp_read_named_tasks("", rpc->params, is_shared_stream(relayed) ? ID_USED : ID_NAMED, out,
                         problem);
    buf_free(&tool);
}

static void read_document(struct span content, bool encoded, struct proposal *out,
                          struct problem *problem)
{
    struct buf bytes = {0};

    if (content.at == NULL)
        return;
    if (!span_text(content, &bytes) || (encoded && !base64_decode(&bytes)))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "a resource is neither text nor base64");
    proposal_add_document(out, digest_of(bytes.data, bytes.len));
    if (bytes.failed)
        problem_no_memory(problem);
    buf_free(&bytes);
}

static void read_result(const struct relayed *relayed, const struct span result[RESULT_COUNT],
                        struct proposal *out, struct problem *problem)
{
    struct span forms[2];

    for (struct member prompt = {0}; span_next(result[PROMPTS], &prompt);) {
        struct rpc rpc = {0};

        span_pick(prompt.value, WORDS("method"), false, &rpc.method, problem);
        read_method(relayed, &rpc, CHANNEL_PEER_METHOD, out, problem);
    }
    if (!((const struct mcp *)relayed->state)->attests_documents)
        return;
    for (struct member item = {0}; span_next(result[CONTENTS], &item);) {
        span_pick(item.value, WORDS("text", "blob"), false, forms, problem);
        read_document(forms[0], false, out, problem);
        read_document(forms[1], true, out, problem);
    }
}

/* Lists show only what is the agent's, and no shared cache may hand them to another. The answer to
 * a rebuilt request gets the agent's own id back. */
static void rewrite(const struct relayed *relayed, const struct rpc *rpc,
                    const struct span result[RESULT_COUNT], struct buf *out)
{
    const struct mcp *mcp = relayed->state;
    const bool rebuilt = mcp->rebuilt.len > 0 && rpc->id.at != NULL && rpc->method.at == NULL;
    const bool filters_tools = mcp->listing.lists[LIST_TOOLS].filtered;
    const bool filters_tasks = mcp->listing.lists[LIST_TASKS].filtered;

    if (!rebuilt && !filters_tools && !filters_tasks && result[SCOPE].at == NULL)
        return;
    rpc_begin_response(out, rebuilt ? mcp->id : rpc->id);
    if (rpc->result.at == NULL) {
        emit_span(out, "error", rpc->error);
        emit_close(out, '}');
        return;
    }
    emit_open(out, "result", '{');
    for (struct member member = {0};
         span_is(rpc->result, '{') && span_next(rpc->result, &member);) {
        if (filters_tools && member.value.at == result[TOOLS].at)
            listing_emit(&mcp->listing, LIST_TOOLS, member.value, out);
        else if (filters_tasks && member.value.at == result[TASKS].at)
            listing_emit(&mcp->listing, LIST_TASKS, member.value, out);
        else if (span_key_resembles(member.key, "cacheScope"))
            emit_string(out, "cacheScope", "private");
        else
            emit_member(out, &member);
    }
    buf_add_text(out, "}}");
}

static bool answers_this_request(const struct mcp *mcp, const struct rpc *rpc)
{
    return mcp->id.at != NULL && rpc->id.len == mcp->id.len &&
           memcmp(rpc->id.at, mcp->id.at, mcp->id.len) == 0;
}

static void propose(const struct relayed *relayed, const struct rpc *rpc,
                    const struct span result[RESULT_COUNT], struct proposal *out,
                    struct problem *problem)
{
    struct mcp *mcp = relayed->state;

    /* An event that was left out may have got as far as its lists. */
    listing_clear(&mcp->listing);
    out->unasked =
        (relayed->listens && !mcp->resumes) ||
        (rpc->method.at != NULL && (rpc->id.at == NULL || out->kind == ATTEMPT_SESSION_REPLY));
    if (rpc->method.at != NULL)
        read_method(relayed, rpc,
                    rpc->id.at != NULL ? CHANNEL_PEER_METHOD : CHANNEL_PEER_NOTIFICATION, out,
                    problem);
    else if (is_shared_stream(relayed) && relayed->status < 400 && !answers_this_request(mcp, rpc))
        proposal_object(out, PROBLEM_TOOL_REFUSED,
                        "outside a session, a result passes only in answer to its own call");
    else if (out->kind == ATTEMPT_TOOL_RESULT && !text_matches("tasks/*", buf_text(&mcp->method)))
        mcp_read_given_task(rpc->result, out, problem);
    read_result(relayed, result, out, problem);
    if (span_is(result[TOOLS], '['))
        listing_read(&mcp->listing, LIST_TOOLS, result[TOOLS]);
    if (span_is(result[TASKS], '[') && (relayed->listens || method_is(mcp, "tasks/list")))
        listing_read(&mcp->listing, LIST_TASKS, result[TASKS]);
}

void mcp_read_reply(const struct relayed *relayed, struct span message, struct proposal *out,
                    struct buf *replacement, struct problem *problem)
{
    const struct mcp *mcp = relayed->state;
    struct problem ignored = {0};
    const struct rpc rpc = rpc_read(message, relayed->status < 400 ? problem : &ignored);
    struct span result[RESULT_COUNT];

    span_pick(rpc.result, WORDS("tools", "tasks", "cacheScope", "contents", "inputRequests"), false,
              result, problem);
    if (!mcp->listing.looked_up)
        propose(relayed, &rpc, result, out, problem);
    mcp_note_reply(relayed->state, &rpc);
    rewrite(relayed, &rpc, result, replacement);
}

/* No client reads the answer to a notification or a DELETE, such as "Accepted". On a stream, it
 * waits only for what has an id. */
bool mcp_is_dispensable(const struct relayed *relayed, const struct buf *json, bool is_event)
{
    const struct mcp *mcp = relayed->state;
    struct problem flaw = {0};
    struct span found[3];

    if (mcp->id.at == NULL || !is_event)
        return mcp->id.at == NULL;
    span_pick(span_parse(json, &flaw), WORDS("id", "result", "error"), false, found, &flaw);
    return flaw.kind == PROBLEM_NONE && found[0].at == NULL && found[1].at == NULL &&
           found[2].at == NULL;
}
