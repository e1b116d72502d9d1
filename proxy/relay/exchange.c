#include "proxy/relay/exchange.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/gate/safeguards.h"
#include "proxy/gate/stores.h"
#include "proxy/http/address.h"
#include "proxy/http/headers.h"
#include "proxy/intent/mapping.h"
#include "proxy/relay/attempt_spans.h"
#include "proxy/relay/cookies.h"
#include "proxy/relay/reply.h"
#include "proxy/relay/stream.h"
#include "proxy/run/intents.h"
#include "proxy/run/oauth.h"
#include "proxy/run/quotas.h"
#include "proxy/transport/bridge_link.h"

#include <string.h>
#include <strings.h>

enum {
    DEPARTURE_MS = 250 /* The time that an allowed tool call gets to leave, if it is cut at once. */
};

struct exchange {
    struct reply reply;
    struct attempt request;
    const struct tool_server *server; /* NULL for a message to an agent. */
    bool parsed;           /* The adapter has read the request, so all that is left is to map it. */
    bool under_intent;     /* Intents concern the agent. */
    struct mapped *mapped; /* The action of a tool call, if they do or it needs an approval. */
    struct timer departure;
    uint64_t token_number; /* Of the access token that the request carries. */
    max_align_t adapter_state[];
};

static const struct adapter *const adapters[] = {
    [PROTOCOL_HTTP] = &plain_adapter,
    [PROTOCOL_A2A] = &a2a_adapter,
    [PROTOCOL_MCP] = &mcp_adapter,
};

static void reply_done(struct attempt *attempt)
{
    struct reply *reply = CONTAINER_OF(attempt, struct reply, attempt);
    struct fetch *fetch = &reply->fetch;

    request_wait(attempt->call->request, NULL, false);
    if (!attempt_passed(attempt)) {
        reply_refuse(reply, attempt, STOP_REPLY);
        return;
    }
    attempt_announce(attempt);
    reply_pass_headers(reply);
    request_reply(
        attempt->call->request, fetch->status,
        fetch->body.len > 0 || reply_is_to_head(reply) ? fetch_header(fetch, "Content-Type") : NULL,
        &fetch->body);
    fetch_take(fetch); /* The answer is charged in its place. */
}

static void parse_reply(struct attempt *attempt, struct problem *problem)
{
    struct reply *reply = CONTAINER_OF(attempt, struct reply, attempt);
    struct buf *body = &reply->fetch.body;
    struct buf replacement = {0};

    if (adapter_read_reply(&reply->relayed, body, &attempt->proposal, &replacement, problem) &&
        replacement.len > 0) {
        buf_free(body);
        *body = replacement;
    } else {
        buf_free(&replacement);
    }
}

/* An agent's empty reply needs no edge, so its status passes even when its headers cannot. */
static bool is_only_a_status(const struct reply *reply)
{
    const struct attempt *attempt = &reply->attempt;

    return reply->fetch.body.len == 0 &&
           channel_treatment(reply->relayed.peer, CHANNEL_EMPTY_REPLY, "status") == UNRECORDED &&
           !(attempt->proposal.use.head_informs &&
             gates_preview(attempt->call->run, &attempt->proposal, &(struct problem){0}));
}

static void judge_reply(struct reply *reply)
{
    struct fetch *fetch = &reply->fetch;
    struct problem problem = fetch->problem;

    request_wait(reply->attempt.call->request, NULL, false);
    if (reply->relayed.adapter->read_reply != NULL)
        reply->attempt.parse = parse_reply;
    /* Every MCP client asks to listen, and a store's words in declining would be a delivery. */
    if (reply->attempt.proposal.use.at_store && reply->attempt.proposal.use.seq == 0 &&
        reply->relayed.listens && fetch->status >= 400)
        buf_clear(&fetch->body);
    if (problem.kind != PROBLEM_NONE || !reply_read_head(reply, &problem))
        attempt_abandon(&reply->attempt, &problem);
    else if (is_only_a_status(reply))
        request_reply(reply->attempt.call->request, fetch->status, NULL, NULL);
    else
        attempt_start(&reply->attempt);
}

/* A reply that a cut has stopped waits for the disk, and its fetch may go on meanwhile. */
static void fetched(struct fetch *fetch)
{
    struct reply *reply = CONTAINER_OF(fetch, struct reply, fetch);

    oauth_note_answer(reply->relayed.upstream.oauth,
                      CONTAINER_OF(reply, struct exchange, reply)->token_number, fetch);
    if (reply->stream != NULL)
        stream_advance(reply->stream);
    else if (attempt_is_waiting(&reply->attempt))
        (fetch->streams ? stream_start : judge_reply)(reply);
}

static void stop_waiting(struct request *request)
{
    struct attempt *attempt = &reply_of(request)->attempt;
    struct problem problem = {0};

    reply_of(request)->caller_left = request->client_gone;
    problem_set(&problem, PROBLEM_SHUTTING_DOWN,
                "the proxy stopped waiting for the reply; the request itself was forwarded");
    if (attempt_is_waiting(attempt))
        attempt_abandon(attempt, &problem);
}

static void departed(struct timer *timer)
{
    struct reply *reply = &CONTAINER_OF(timer, struct exchange, departure)->reply;

    if (attempt_is_waiting(&reply->attempt))
        attempt_review(&reply->attempt);
}

/* An agent's card may lie on another server, which the agent's access token is not for. */
static bool goes_to_own_origin(const struct relayed *relayed)
{
    const char *own = relayed->upstream.url;
    const ptrdiff_t len = url_path(own) - own;

    return url_path(relayed->url) - relayed->url == len &&
           strncasecmp(relayed->url, own, (size_t)len) == 0;
}

static void add_headers(struct exchange *exchange)
{
    const struct relayed *relayed = &exchange->reply.relayed;
    const struct attempt *request = &exchange->request;
    const struct buf *own = &relayed->upstream.headers;
    struct fetch *fetch = &exchange->reply.fetch;

    if (relayed->peer == PEER_MCP_TOOL && bridge_link_takes(relayed->url))
        bridge_link_introduce(fetch, request->call->request->account, relayed_peer_name(relayed));
    for (struct header_field field = {0}; headers_next(&relayed->headers, &field);) {
        if (channel_forwards_header(&relayed->headers, field) &&
            headers_find(own, field.name) == NULL && !attempt_span_replaces(request, field.name) &&
            (relayed->content_type == NULL || strcasecmp(field.name, "Content-Type") != 0))
            fetch_add_header(fetch, field.name, field.value);
    }
    if (relayed->content_type != NULL && headers_find(own, "Content-Type") == NULL)
        fetch_add_header(fetch, "Content-Type", relayed->content_type);
    upstream_authorize(&relayed->upstream, fetch);
    if (relayed->upstream.oauth != NULL && goes_to_own_origin(relayed))
        exchange->token_number = oauth_authorize(relayed->upstream.oauth, fetch);
    if (relayed->peer == PEER_MCP_TOOL)
        cookies_send(&exchange->reply);
    attempt_span_hand_on(request, fetch);
    fetch_add_header(fetch, "Cordon-Run", run_id(request->call->run));
    fetch_add_header(fetch, "Cordon-Sender",
                     run_agent_name(request->call->run, request->proposal.agent));
    if (request->seq != 0) {
        const struct entry_tag tag = attempt_tag(request);

        fetch_add_header(fetch, "Cordon-Seq", tag.seq);
        fetch_add_header(fetch, "Cordon-Entry", tag.digest);
    }
}

static void charge_reply(struct reply *reply, const struct call *call)
{
    struct account *replier = quotas_open_replier(
        call, reply->attempt.proposal.kind == ATTEMPT_REPLY, relayed_peer_name(&reply->relayed));

    fetch_charge(&reply->fetch, call->request->account, replier);
    account_release(replier);
}

/* Under another type or character set, a server could find other arguments in a sink's JSON. */
static void fix_content_type(struct exchange *exchange)
{
    const struct call_reading *reading = exchange->request.proposal.reading;
    struct relayed *relayed = &exchange->reply.relayed;
    const char *type = headers_find(&relayed->headers, "Content-Type");

    if (exchange->request.judgement.sink != SINK_UNJUDGED && reading->flaw == NULL &&
        (type == NULL || !text_matches("application/*+json", type) ||
         strpbrk(type, ";, \t") != NULL))
        relayed->content_type = JSON_MEDIA_TYPE;
}

static void forward(struct exchange *exchange)
{
    struct reply *reply = &exchange->reply;
    const struct relayed *relayed = &reply->relayed;
    struct call *call = exchange->request.call;
    struct buf url = {0};

    call->forwarded = true;
    attempt_announce(&exchange->request);
    reply_prepare(reply, &exchange->request, reply_done);
    fix_content_type(exchange);
    add_headers(exchange);
    charge_reply(reply, call);
    path_join(&url, relayed->url, relayed->path, call->request->query);
    fetch_start(&reply->fetch, &(struct fetch_plan){call->request->method, &url, relayed->body,
                                                    relayed->upstream.timeout_ms, fetched,
                                                    relayed->whole ? NULL : fetched,
                                                    .repeatable = relayed->repeatable});
    buf_free(&url);
    request_wait(call->request, stop_waiting, true);
    if (reply_is_awaited(reply))
        return;
    /* It has no entry to wait for, and is given up as soon as the caller may not have it. */
    attempt_await(&reply->attempt);
    if (!gates_preview(call->run, &reply->attempt.proposal, &(struct problem){0}))
        timer_start(&exchange->departure, DEPARTURE_MS);
}

static void request_done(struct attempt *attempt)
{
    struct exchange *exchange = CONTAINER_OF(attempt, struct exchange, request);

    if (attempt_passed(attempt))
        forward(exchange);
    else
        reply_refuse(&exchange->reply, attempt, STOP_REQUEST);
}

/* A plain call goes by its method. Its arguments are written as JSON, because stored holds know
 * the call by the digest of that text. */
static void map_action(struct exchange *exchange, struct problem *problem)
{
    const struct relayed *relayed = &exchange->reply.relayed;
    const struct request *request = relayed->call->request;
    struct proposal *proposal = &exchange->request.proposal;
    struct span arguments = relayed->arguments;
    struct buf path = {0}, text = {0};

    if (relayed->call_name == NULL) {
        const struct digest body = digest_of(request->body.data, request->body.len);

        path_decode(&path, relayed->path + (relayed->path[0] == '/'));
        emit_open(&text, NULL, '{');
        emit_string(&text, "method", request->method);
        emit_string(&text, "path", buf_text(&path));
        emit_string(&text, "query", request->query);
        emit_digest(&text, "bodyDigest", &body);
        emit_close(&text, '}');
        if (path.failed || text.failed)
            problem_no_memory(problem);
        arguments = span_parse(&text, problem);
    }
    if (exchange->under_intent)
        exchange->mapped = mapping_apply(
            exchange->server->actions, proposal->tool,
            relayed->call_name != NULL ? relayed->call_name : request->method, arguments, problem);
    else
        exchange->mapped = mapping_identify(proposal->tool, arguments, problem);
    if (exchange->mapped != NULL)
        proposal->action = &exchange->mapped->action;
    buf_free(&path);
    buf_free(&text);
}

static void parse_request(struct attempt *attempt, struct problem *problem)
{
    struct exchange *exchange = CONTAINER_OF(attempt, struct exchange, request);
    struct relayed *relayed = &exchange->reply.relayed;

    if (exchange->parsed)
        map_action(exchange, problem);
    else
        relayed->adapter->read_request(relayed, &attempt->proposal, problem);
    exchange->parsed = true;
    if (attempt->proposal.use.at_store && relayed->call_name != NULL)
        attempt->proposal.use.only_reads = store_only_reads(exchange->server, relayed->call_name);
}

static bool needs_mapping(struct attempt *attempt, struct problem *problem)
{
    struct exchange *exchange = CONTAINER_OF(attempt, struct exchange, request);
    const struct proposal *proposal = &attempt->proposal;
    const struct run *run = attempt->call->run;

    (void)problem;
    if (proposal->kind != ATTEMPT_TOOL_CALL || proposal->action != NULL)
        return false;
    exchange->under_intent = intents_concern(intents_of(run), proposal->agent);
    return exchange->under_intent || safeguards_need_approval(run, proposal);
}

static void clean_up(struct call *call)
{
    struct exchange *exchange = call->state;
    struct relayed *relayed = &exchange->reply.relayed;

    attempt_span_end_exchange(&exchange->request, exchange->reply.caller_left);
    attempt_end(&exchange->request);
    attempt_end(&exchange->reply.attempt);
    timer_stop(&exchange->departure);
    stream_free(exchange->reply.stream);
    fetch_end(&exchange->reply.fetch);
    mapped_free(exchange->mapped);
    if (relayed->adapter->clean_up != NULL)
        relayed->adapter->clean_up(relayed);
    buf_free(&relayed->headers);
    buf_free(&relayed->reply_headers);
    upstream_free(&relayed->upstream);
}

/* `server` is NULL for a message to an agent. */
static void start(struct call *call, const struct upstream *upstream, enum peer_kind peer,
                  uint32_t receiver, const struct tool_server *server)
{
    const struct adapter *adapter = adapters[upstream->protocol];
    struct exchange *exchange = call_keep(call, sizeof *exchange + adapter->state_size, clean_up);
    struct problem *problem = &call->problem;
    struct proposal *proposal;
    struct relayed *relayed;

    if (exchange == NULL)
        return;
    exchange->server = server;
    exchange->departure.fire = departed;
    relayed = &exchange->reply.relayed;
    *relayed = (struct relayed){call,
                                adapter,
                                peer,
                                .state = exchange->adapter_state,
                                .path = call->path.rest,
                                .body = &call->request->body};
    if (!upstream_copy(upstream, &relayed->upstream))
        problem_no_memory(problem);
    relayed->url = relayed->upstream.url;
    channels_copy_headers(peer, &upstream->pass_headers, call->request, &relayed->headers);

    attempt_prepare(&exchange->request, call, server != NULL ? ATTEMPT_TOOL_CALL : ATTEMPT_SEND,
                    request_done);
    exchange->request.relayed = relayed;
    proposal = &exchange->request.proposal;
    proposal->upstream = &relayed->upstream;
    proposal->receiver = receiver;
    proposal->tool = server != NULL ? server->name : NULL;
    proposal->is_a2a = peer == PEER_A2A_AGENT;
    if (server != NULL && peer == PEER_HTTP_TOOL)
        proposal->use =
            (struct tool_use){TOOL_PLAIN, .name = relayed_peer_name(relayed),
                              .only_reads = store_only_reads(server, call->request->method)};
    if (server != NULL)
        store_find(call->run, proposal);
    if (!attempt_read_request(&exchange->request, &relayed->headers)) {
        call_fail(call);
        return;
    }
    if (adapter->begin != NULL)
        adapter->begin(relayed, proposal, problem);
    exchange->parsed = adapter->read_request == NULL;
    if (!exchange->parsed || needs_mapping(&exchange->request, problem)) {
        exchange->request.parse = parse_request;
        exchange->request.look_up = needs_mapping;
    }
    if (problem->kind == PROBLEM_NONE)
        attempt_start(&exchange->request);
    else
        attempt_abandon(&exchange->request, problem);
}

void exchange_with_agent(struct call *call, uint32_t receiver)
{
    const struct upstream *upstream = upstream_of_agent(call->run, receiver);

    start(call, upstream, upstream->protocol == PROTOCOL_A2A ? PEER_A2A_AGENT : PEER_HTTP_AGENT,
          receiver, NULL);
}

void exchange_with_tool(struct call *call, const struct tool_server *server)
{
    start(call, &server->upstream,
          server->upstream.protocol == PROTOCOL_MCP ? PEER_MCP_TOOL : PEER_HTTP_TOOL, 0, server);
}
