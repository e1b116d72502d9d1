#include "proxy/relay/actions.h"

#include "journal/emit.h"
#include "proxy/relay/exchange.h"
#include "proxy/run/upstreams.h"

struct asking {
    struct call *call;
    struct passage passage;
    struct action action;
};

void relay_tool_call(struct call *call)
{
    const struct tool_server *server =
        upstreams_tool(call->run, call->path.parameters[1], &call->problem);

    if (server != NULL)
        exchange_start(call, &server->upstream, server->actions,
                       &(struct attempt){.kind = ATTEMPT_TOOL_CALL, .tool = server->name});
    else
        call_fail(call);
}

static void answer(struct passage *passage)
{
    struct call *call = CONTAINER_OF(passage, struct asking, passage)->call;

    passage_announce(passage, call->request, false);
    call->problem = passage->verdict.problem;
    emit_close(&call->answer, '}');
    call_reply(call, 201);
}

static void ask(struct call *call, const struct attempt *attempt)
{
    struct asking *asking;

    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    if ((asking = call_keep(call, sizeof *asking, NULL)) == NULL)
        return;
    *asking = (struct asking){
        .call = call,
        .passage = {
            .run = call->run, .attempt = *attempt, .receipt = &call->answer, .done = answer}};
    asking->passage.attempt.agent = call->token->agent;
    asking->passage.attempt.token = call->token;
    if (attempt->action != NULL) {
        asking->action = *attempt->action;
        asking->passage.attempt.action = &asking->action;
    }
    emit_open(&call->answer, NULL, '{');
    passage_start(&asking->passage);
}

void ask_for_tool(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *body = call_input(call, WORDS("tool", "action"));
    const cJSON *tool = input_need(in, body, "tool");
    struct attempt attempt = {.kind = ATTEMPT_TOOL_CALL, .tool = input_string(in, tool, NULL)};
    struct action action = {0};
    struct buf headers = {0};

    if (attempt.tool != NULL && attempt.tool[0] == '\0')
        input_reject(in, tool, "the name of a tool");
    if (input_get(body, "action") != NULL) {
        action_read(in, input_get(body, "action"), &action);
        if (!canonical_digest(body, &action.particulars))
            problem_no_memory(in.problem);
        attempt.action = &action;
    }
    request_copy_headers(call->request, WORDS("Cordon-Held"), &headers);
    labels_read(&attempt.labels, &headers, call->run, in.problem);
    buf_free(&headers);
    ask(call, &attempt);
}

void ask_for_document(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *digest =
        input_need(in, call_input(call, WORDS("documentDigest")), "documentDigest");

    ask(call, &(struct attempt){.kind = ATTEMPT_RETRIEVAL, .digest = input_digest(in, digest)});
}
