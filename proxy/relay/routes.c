#include "proxy/relay/routes.h"

#include "journal/emit.h"
#include "proxy/relay/attempt.h"
#include "proxy/relay/exchange.h"
#include "proxy/relay/inbox/post.h"
#include "proxy/run/members.h"

void send_message(struct call *call)
{
    uint32_t receiver;

    if (!call_agent(call, 1, &receiver) ||
        !member_can_have(call->run, receiver, "an inbox or a url", &call->problem))
        call_fail(call);
    else if (upstream_of_agent(call->run, receiver)->url == NULL)
        post_to_inbox(call, receiver);
    else
        exchange_with_agent(call, receiver);
}

void relay_tool_call(struct call *call)
{
    const struct tool_server *server =
        upstreams_tool(call->run, call->path.parameters[1], &call->problem);

    if (server != NULL && server->upstream.url == NULL)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "the store \"%s\" has no url: use POST R/hops", server->name);
    if (call->problem.kind == PROBLEM_NONE)
        exchange_with_tool(call, server);
    else
        call_fail(call);
}

struct asking {
    struct attempt attempt;
    struct action action;
};

static void write_answer(struct attempt *attempt, const struct shaped_entry *entry)
{
    emit_open(&attempt->call->answer, NULL, '{');
    emit_entry(&attempt->call->answer, entry);
    emit_close(&attempt->call->answer, '}');
}

static void answer(struct attempt *attempt)
{
    attempt_answer(attempt, 201);
}

/* NULL, with the call ended, when memory runs out. */
static struct asking *prepare(struct call *call, enum attempt_kind kind)
{
    struct asking *asking = call_keep(call, sizeof *asking, NULL);

    if (asking != NULL) {
        attempt_prepare(&asking->attempt, call, kind, answer);
        asking->attempt.appended = write_answer;
    }
    return asking;
}

static void start(struct asking *asking)
{
    if (asking->attempt.call->problem.kind == PROBLEM_NONE)
        attempt_start(&asking->attempt);
    else
        call_fail(asking->attempt.call);
}

void ask_for_tool(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *body = call_input(call, WORDS("tool", "action"));
    const cJSON *tool = input_need(in, body, "tool");
    struct asking *asking = prepare(call, ATTEMPT_TOOL_CALL);
    struct proposal *proposal;
    struct buf headers = {0};

    if (asking == NULL)
        return;
    proposal = &asking->attempt.proposal;
    proposal->tool = input_string(in, tool, NULL);
    if (proposal->tool != NULL && proposal->tool[0] == '\0')
        input_reject(in, tool, "the name of a tool");
    proposal->use = (struct tool_use){TOOL_ASKED, .name = proposal->tool};
    if (input_get(body, "action") != NULL) {
        action_read(in, input_get(body, "action"), &asking->action);
        if (!canonical_digest(body, &asking->action.particulars))
            problem_no_memory(in.problem);
        proposal->action = &asking->action;
    }
    request_copy_headers(call->request, WORDS("Cordon-Held"), &headers);
    labels_read(&proposal->labels, &headers, call->run, in.problem);
    buf_free(&headers);
    start(asking);
}

void ask_for_document(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *digest =
        input_need(in, call_input(call, WORDS("documentDigest")), "documentDigest");
    struct asking *asking = prepare(call, ATTEMPT_RETRIEVAL);

    if (asking == NULL)
        return;
    asking->attempt.proposal.digest = input_digest(in, digest);
    start(asking);
}
