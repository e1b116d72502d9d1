#include "proxy/relay/routes.h"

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

void ask_for_document(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *digest =
        input_need(in, call_input(call, WORDS("documentDigest")), "documentDigest");
    struct attempt *attempt = call_keep(call, sizeof *attempt, NULL);

    if (attempt == NULL)
        return;
    attempt_prepare_own(attempt, call, ATTEMPT_RETRIEVAL);
    attempt->proposal.digest = input_digest(in, digest);
    if (input_ok(in))
        attempt_start(attempt);
    else
        call_fail(call);
}
