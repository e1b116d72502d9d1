/* The names follow OpenTelemetry's semantic conventions for generative AI and for MCP. */
#include "proxy/relay/attempt_spans.h"

#include "proxy/http/headers.h"
#include "proxy/run/run_spans.h"

#include <stdio.h>
#include <strings.h>

static struct description describe(const struct attempt *attempt)
{
    const struct relayed *relayed = attempt->relayed;
    struct description description = {0};

    if (relayed != NULL && relayed->adapter->describe != NULL)
        relayed->adapter->describe(relayed, &description);
    return description;
}

static bool begins_in_body(const struct description *description)
{
    return traceparent_read(description->traceparent, &(struct w3c_context){0});
}

/* A context in an MCP message is closer to the call than that of the HTTP request around it. */
void attempt_span_begin(struct attempt *attempt)
{
    const struct proposal *proposal = &attempt->proposal;
    const struct request *request = attempt->call->request;
    const double began = proposal->continues ? 0 : proposal->began;
    struct description description;

    if (!otel_settings.on || attempt->span.begun)
        return;
    description = describe(attempt);
    if (attempt->within != NULL && attempt->within->begun) {
        otel_begin_child(&attempt->span, attempt->within, began);
    } else if (attempt->within != NULL) {
        otel_begin(&attempt->span, NULL, NULL, began);
    } else if (begins_in_body(&description)) {
        otel_begin(&attempt->span, description.traceparent, description.tracestate, began);
        otel_add_link(&attempt->span, request_header(request, "traceparent"));
    } else {
        otel_begin(&attempt->span, request_header(request, "traceparent"),
                   request_header(request, "tracestate"), began);
    }
}

/* What happens to a reply without an entry is told by the span of its request. */
static bool has_span(const struct attempt *attempt)
{
    const struct judgement *judgement = &attempt->judgement;
    const enum attempt_kind kind = attempt->proposal.kind;

    if (attempt->seq != 0)
        return true;
    if (attempt->within != NULL)
        return judgement->kind != JUDGED_HALT && !attempt_passed(attempt);
    /* A request that is dispatched afresh gets its span then. */
    if (!attempt_passed(attempt) && call_is_repeated(attempt->call, &judgement->problem))
        return false;
    return (kind & (ATTEMPT_OWN | ATTEMPT_TOOL_RESULT)) != 0;
}

static const char *verdict_of(const struct attempt *attempt)
{
    switch (attempt->judgement.kind) {
    case JUDGED_PASS:
        return attempt->proposal.to_inbox ? "queued" : "passed";
    case JUDGED_DROP:
        return "dropped";
    case JUDGED_REFUSE:
        return "refused";
    case JUDGED_HOLD:
        return "held";
    default:
        return "halted";
    }
}

static void name_send(struct attempt *attempt)
{
    const struct proposal *proposal = &attempt->proposal;
    const struct run *run = attempt->call->run;
    const char *receiver = run_agent_name(run, proposal->receiver);
    struct otel_span *span = &attempt->span;
    enum otel_kind kind = attempt->relayed != NULL ? OTEL_CLIENT : OTEL_INTERNAL;

    if (proposal->to_inbox)
        kind = OTEL_PRODUCER;
    /* A hop names its ends in its body, which may have made no sense. */
    if (attempt->unscreened && attempt->judgement.kind == JUDGED_HALT) {
        receiver = NULL;
        otel_add_text(span, "cordon.sender", run_agent_name(run, attempt->call->token->agent));
    } else {
        run_span_add_edge(span, run, (struct edge){proposal->agent, proposal->receiver});
    }
    otel_name(span, kind, "invoke_agent", receiver);
    otel_add_text(span, "gen_ai.operation.name", "invoke_agent");
    otel_add_text(span, "gen_ai.agent.name", receiver);
}

static void name_tool_call(struct attempt *attempt)
{
    const struct relayed *relayed = attempt->relayed;
    const struct description mcp = describe(attempt);
    struct otel_span *span = &attempt->span;
    const char *tool = relayed != NULL ? relayed_peer_name(relayed) : attempt->proposal.use.name;

    if (mcp.method != NULL) {
        tool = mcp.tool;
        otel_name(span, OTEL_CLIENT, mcp.method, tool != NULL ? tool : mcp.prompt);
        otel_add_text(span, "gen_ai.prompt.name", mcp.prompt);
        otel_add_text(span, "mcp.method.name", mcp.method);
        otel_add_text(span, "mcp.protocol.version", mcp.version);
        otel_add_text(span, "jsonrpc.request.id", mcp.id);
    } else {
        otel_name(span, relayed != NULL ? OTEL_CLIENT : OTEL_INTERNAL, "execute_tool", tool);
    }
    if (mcp.method == NULL || tool != NULL)
        otel_add_text(span, "gen_ai.operation.name", "execute_tool");
    otel_add_text(span, "gen_ai.tool.name", tool);
}

/* A hand-over has been named while its message was at hand. */
static void name(struct attempt *attempt)
{
    const struct proposal *proposal = &attempt->proposal;
    const struct run *run = attempt->call->run;
    const char *agent = run_agent_name(run, proposal->agent);
    struct otel_span *span = &attempt->span;

    if (proposal->kind == ATTEMPT_SEND) {
        name_send(attempt);
    } else if (proposal->kind == ATTEMPT_REPLY) {
        otel_name(span, OTEL_INTERNAL, "reply", agent);
        run_span_add_edge(span, run, (struct edge){proposal->agent, proposal->receiver});
    } else if (proposal->kind == ATTEMPT_TOOL_CALL) {
        name_tool_call(attempt);
    } else if (proposal->kind == ATTEMPT_RETRIEVAL) {
        otel_name(span, OTEL_INTERNAL, "retrieval", NULL);
        otel_add_text(span, "gen_ai.operation.name", "retrieval");
    } else if (proposal->kind != ATTEMPT_HANDOVER) {
        otel_name(span, OTEL_INTERNAL, "result", proposal->use.name);
    }
    if ((proposal->kind & ATTEMPT_MESSAGE) == 0) {
        otel_add_text(span, "gen_ai.agent.name", agent);
        otel_add_text(span, "cordon.tool", proposal->use.name);
    }
}

void attempt_span_conclude(struct attempt *attempt)
{
    const struct judgement *judgement = &attempt->judgement;
    const struct proposal *proposal = &attempt->proposal;
    struct otel_span *span = &attempt->span;

    if (!otel_settings.on)
        return;
    if (!has_span(attempt)) {
        otel_discard(span);
        return;
    }
    attempt_span_begin(attempt);
    name(attempt);
    run_span_add_outcome(span, attempt->call->run, proposal->agent, verdict_of(attempt),
                         attempt->seq);
    if (attempt->relayed != NULL)
        otel_add_text(span, "http.request.method", attempt->head.method);
    if (proposal->to_inbox && attempt_passed(attempt))
        otel_add_int(span, "cordon.message.id", attempt->message_id);
    if (judgement->kind == JUDGED_HOLD)
        otel_add_int(span, "cordon.hold", judgement->hold);
    if (!attempt_passed(attempt))
        otel_end(span, judgement->kind != JUDGED_HOLD ? judgement->problem.code : NULL);
    else if (attempt->relayed == NULL)
        otel_end(span, NULL);
}

/* A `tracestate` belongs to the `traceparent` that it came with. */
bool attempt_span_replaces(const struct attempt *request, const char *header)
{
    struct description description;

    if (!request->span.begun)
        return false;
    if (strcasecmp(header, "tracestate") != 0)
        return strcasecmp(header, "traceparent") == 0;
    description = describe(request);
    return !request->span.has_parent || begins_in_body(&description);
}

void attempt_span_hand_on(const struct attempt *request, struct fetch *fetch)
{
    char text[TRACEPARENT_SIZE];

    if (request->span.begun &&
        headers_find(&request->relayed->upstream.headers, "traceparent") == NULL)
        fetch_add_header(fetch, "traceparent", traceparent_write(&request->span.context, text));
}

void attempt_span_end_exchange(struct attempt *request, bool caller_left)
{
    struct otel_span *span = &request->span;
    struct description description;
    const char *error;
    char digits[16];

    if (!span->begun)
        return;
    description = describe(request);
    error = caller_left ? "caller_left" : request->call->request->logged.code;
    if (request->relayed->status != 0)
        otel_add_int(span, "http.response.status_code", request->relayed->status);
    if (error == NULL && description.error != NULL) {
        error = description.error;
        otel_add_text(span, "rpc.status_code", description.is_rpc_error ? error : NULL);
    } else if (error == NULL && request->relayed->status >= 400) {
        snprintf(digits, sizeof digits, "%u", request->relayed->status);
        error = digits;
    }
    otel_end(span, error);
}
