#include "proxy/relay/exchange.h"

#include "journal/emit.h"
#include "proxy/http/headers.h"
#include "proxy/intent/mapping.h"
#include "proxy/relay/follow.h"
#include "proxy/relay/reply.h"
#include "proxy/relay/stream.h"
#include "proxy/run/intents.h"

#include <strings.h>

enum {
    DEPARTURE_MS = 250
};

static const struct protocol plain_protocol = {.headers = WORDS(PASSED_HEADERS, LABEL_HEADERS)};

static const struct protocol *const protocols[] = {
    [PROTOCOL_HTTP] = &plain_protocol,
    [PROTOCOL_A2A] = &a2a_protocol,
    [PROTOCOL_MCP] = &mcp_protocol,
};

static void stop(struct exchange *exchange, enum stop what, struct problem problem)
{
    struct wording wording = reply_word(exchange, what, &problem);
    struct call *call = exchange->call;

    fetch_end(&exchange->fetch);
    if (what == STOP_REPLY)
        request_add_header(call->request, "Cordon-Reply", "withheld");
    call->problem = wording.status != 0 ? (struct problem){0} : problem;
    call->answer = wording.body;
    call_reply(call, wording.status);
}

/* The sender's own message did arrive, so a reply that a gate stops is no failure. */
static void stop_reply(struct exchange *exchange, const struct problem *problem)
{
    bool failed = problem_status(problem) >= 500 && problem->kind != PROBLEM_DEFENCE_UNAVAILABLE;

    stop(exchange, failed ? STOP_REQUEST : STOP_REPLY, *problem);
}

static void stop_waiting(struct exchange *exchange)
{
    request_wait(exchange->call->request, NULL, false);
    listener_remove(&exchange->watcher);
    timer_stop(&exchange->second_look);
}

/* False when the step has to wait for a rollover, and will be taken again. */
static bool may_take(struct exchange *exchange, void (*step)(struct fetch *fetch))
{
    exchange->postponed = exchange->stream != NULL || follow_run(exchange) ? NULL : step;
    return exchange->postponed == NULL;
}

static void pass_reply(struct fetch *fetch)
{
    struct exchange *exchange = CONTAINER_OF(fetch, struct exchange, fetch);

    if (!may_take(exchange, pass_reply))
        return;
    stop_waiting(exchange);
    exchange->passage.attempt = reply_attempt(exchange, &fetch->body);
    passage_start(&exchange->passage);
}

static void reply_judged(struct passage *passage)
{
    struct exchange *exchange = CONTAINER_OF(passage, struct exchange, passage);
    struct request *request = exchange->call->request;
    struct fetch *fetch = &exchange->fetch;

    if (follow_is_due(exchange)) {
        pass_reply(fetch);
        return;
    }
    passage_announce(passage, request, true);
    if (exchange->moved && passage->seq != 0)
        request_add_header(request, "Cordon-Reply-Run", run_id(passage->run));
    if (!passage_passed(passage)) {
        stop_reply(exchange, &passage->verdict.problem);
        return;
    }
    reply_pass_headers(exchange);
    request_reply(request, fetch->status,
                  fetch->body.len > 0 ? fetch_header(fetch, "Content-Type") : NULL, &fetch->body);
    fetch_end(fetch);
}

static void judge_reply(struct exchange *exchange)
{
    struct buf *body = &exchange->fetch.body;
    struct problem problem = {0};
    struct buf replacement = {0};

    reply_begin(exchange);
    if (!reply_read(exchange, body, &replacement, &problem)) {
        buf_free(&replacement);
        stop_reply(exchange, &problem);
        return;
    }
    if (replacement.len > 0) {
        buf_free(body);
        *body = replacement;
    }
    exchange->passage.done = reply_judged;
    pass_reply(&exchange->fetch);
}

/* A stream, and a tool's pending result, are given up as soon as the agent may not have them. */
static void look_again(struct listener *watcher, const struct change *change)
{
    struct exchange *exchange = CONTAINER_OF(watcher, struct exchange, watcher);
    struct problem problem = {0};

    (void)change;
    if (exchange->stream != NULL) {
        stream_advance(exchange->stream);
    } else if (exchange->postponed != NULL) {
        exchange->postponed(&exchange->fetch);
    } else if (follow_run(exchange) && !reply_is_welcome(exchange, &problem)) {
        stop_waiting(exchange);
        stop_reply(exchange, &problem);
    }
}

static void take_second_look(struct timer *timer)
{
    look_again(&CONTAINER_OF(timer, struct exchange, second_look)->watcher, NULL);
}

static bool has_stream(struct exchange *exchange)
{
    if (exchange->stream == NULL && !stream_start(exchange))
        problem_no_memory(&exchange->fetch.problem);
    return exchange->stream != NULL;
}

static void fetched(struct fetch *fetch)
{
    struct exchange *exchange = CONTAINER_OF(fetch, struct exchange, fetch);

    if (!may_take(exchange, fetched))
        return;
    if (fetch->streams && has_stream(exchange)) {
        stream_exhausted(exchange->stream);
        return;
    }
    stop_waiting(exchange);
    if (fetch->status / 100 == 3)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_REDIRECT,
                    "the upstream answered %u, and redirects are not followed: correct its url",
                    fetch->status);
    if (fetch->problem.kind != PROBLEM_NONE)
        stop(exchange, STOP_REQUEST, fetch->problem);
    else if (fetch->body.len == 0 && exchange->asked.kind == ATTEMPT_SEND)
        request_reply(exchange->call->request, fetch->status, NULL, NULL);
    else
        judge_reply(exchange);
}

static void streamed(struct fetch *fetch)
{
    struct exchange *exchange = CONTAINER_OF(fetch, struct exchange, fetch);

    if (!may_take(exchange, streamed))
        return;
    if (has_stream(exchange)) {
        stream_advance(exchange->stream);
    } else {
        stop_waiting(exchange);
        stop(exchange, STOP_REQUEST, fetch->problem);
    }
}

static void abandon(struct request *request)
{
    struct exchange *exchange = ((struct call *)request->owner)->state;
    struct problem problem = {0};

    problem_set(&problem, PROBLEM_SHUTTING_DOWN,
                "the proxy stopped waiting for the reply; the request itself was forwarded");
    stop_waiting(exchange);
    stop(exchange, STOP_REQUEST, problem);
}

static void add_headers(struct exchange *exchange)
{
    const struct entry_tag tag = passage_tag(&exchange->passage);
    const struct run *run = exchange->call->run;
    struct fetch *fetch = &exchange->fetch;

    for (struct header_field field = {0}; headers_next(&exchange->headers, &field);) {
        if (!headers_listed(WORDS(LABEL_HEADERS), field.name) &&
            headers_find(&exchange->upstream.headers, field.name) == NULL &&
            headers_find(&exchange->headers, field.name) == field.value &&
            (exchange->content_type == NULL || strcasecmp(field.name, "Content-Type") != 0))
            fetch_add_header(fetch, field.name, field.value);
    }
    if (exchange->content_type != NULL &&
        headers_find(&exchange->upstream.headers, "Content-Type") == NULL)
        fetch_add_header(fetch, "Content-Type", exchange->content_type);
    upstream_authorize(&exchange->upstream, fetch);
    fetch_add_header(fetch, "Cordon-Run", run_id(run));
    fetch_add_header(fetch, "Cordon-Sender", run_agent_name(run, exchange->asked.agent));
    if (exchange->passage.seq != 0) {
        fetch_add_header(fetch, "Cordon-Seq", tag.seq);
        fetch_add_header(fetch, "Cordon-Entry", tag.digest);
    }
}

static void request_judged(struct passage *passage)
{
    struct exchange *exchange = CONTAINER_OF(passage, struct exchange, passage);
    struct call *call = exchange->call;
    struct request *request = call->request;
    struct buf url = {0};

    passage_announce(passage, request, false);
    if (follow_is_due(exchange) && call_is_outdated(call)) {
        call_repeat(call);
        return;
    }
    if (!passage_passed(passage)) {
        stop(exchange, STOP_REQUEST, passage->verdict.problem);
        return;
    }
    call->forwarded = true;
    if (exchange->protocol->forwarding != NULL)
        exchange->protocol->forwarding(exchange);
    add_headers(exchange);
    path_join(&url, exchange->url, exchange->path, request->query);
    fetch_start(&exchange->fetch, &(struct fetch_plan){request->method, &url, &request->body,
                                                       exchange->upstream.timeout_ms, fetched,
                                                       exchange->whole ? NULL : streamed});
    buf_free(&url);
    request_wait(request, abandon, true);
    if (exchange->asked.kind == ATTEMPT_SEND)
        return;
    listener_add(run_watchers(call->run), &exchange->watcher);
    /* The agent may have been stopped during the commit. Its call was allowed, and gets to leave.
     */
    if (!reply_is_welcome(exchange, &(struct problem){0}))
        timer_start(&exchange->second_look, DEPARTURE_MS);
}

/* A plain call goes by its method, and its arguments are its path and query. */
static void map_action(struct exchange *exchange)
{
    const struct request *request = exchange->call->request;
    struct problem *problem = &exchange->call->problem;
    struct buf path = {0}, arguments = {0};

    if (exchange->call_name == NULL) {
        const struct digest body = digest_of(request->body.data, request->body.len);

        path_decode(&path, exchange->path + (exchange->path[0] == '/'));
        emit_open(&arguments, NULL, '{');
        emit_string(&arguments, "method", request->method);
        emit_string(&arguments, "path", buf_text(&path));
        emit_string(&arguments, "query", request->query);
        emit_digest(&arguments, "bodyDigest", &body);
        emit_close(&arguments, '}');
        if (path.failed || arguments.failed)
            problem_no_memory(problem);
        exchange->call_name = request->method;
        exchange->arguments = span_parse(&arguments, problem);
    }
    if ((exchange->mapped = mapping_apply(exchange->actions, exchange->asked.tool,
                                          exchange->call_name, exchange->arguments, problem)) !=
        NULL)
        exchange->asked.action = &exchange->mapped->action;
    buf_free(&path);
    buf_free(&arguments);
}

static void clean_up(struct call *call)
{
    struct exchange *exchange = call->state;

    if (exchange->protocol->clean_up != NULL)
        exchange->protocol->clean_up(exchange);
    timer_stop(&exchange->second_look);
    mapped_free(exchange->mapped);
    stream_free(exchange->stream);
    fetch_end(&exchange->fetch);
    buf_free(&exchange->headers);
    upstream_free(&exchange->upstream);
}

void exchange_start(struct call *call, const struct upstream *upstream, const cJSON *actions,
                    const struct attempt *attempt)
{
    const struct protocol *protocol = protocols[upstream->protocol];
    struct exchange *exchange = call_keep(call, sizeof *exchange + protocol->state_size, clean_up);

    if (exchange == NULL)
        return;
    exchange->call = call;
    exchange->protocol = protocol;
    exchange->peer = call->path.parameters[1];
    if (!upstream_copy(upstream, &exchange->upstream))
        problem_no_memory(&call->problem);
    exchange->url = exchange->upstream.url;
    exchange->path = call->path.rest;
    exchange->watcher.hear = look_again;
    exchange->second_look.fire = take_second_look;
    exchange->actions = actions;
    exchange->passage.attempt = *attempt;
    exchange->passage.done = request_judged;
    request_copy_headers(call->request, protocol->headers, &exchange->headers);
    if (!passage_prepare(&exchange->passage, call, &exchange->headers)) {
        call_fail(call);
        return;
    }
    exchange->asked = exchange->passage.attempt;
    if (protocol->read_request != NULL)
        protocol->read_request(exchange);
    if (exchange->asked.kind == ATTEMPT_TOOL_CALL && call->problem.kind == PROBLEM_NONE &&
        intents_concern(intents_of(call->run), exchange->asked.agent))
        map_action(exchange);
    exchange->passage.attempt = exchange->asked;
    if (call->problem.kind == PROBLEM_NONE)
        passage_start(&exchange->passage);
    else
        stop(exchange, STOP_REQUEST, call->problem);
}
