#include "proxy/relay/exchange.h"

#include "proxy/http/headers.h"

#include <string.h>

struct exchange {
    struct call *call;
    const struct upstream *upstream;
    struct passage passage; /* The request's, and then the reply's. */
    struct buf headers;     /* Those of the passage that pass or label it. */
    struct fetch fetch;
    struct listener watcher;
};

static const char *const *const shown_headers = WORDS(PASSED_HEADERS, LABEL_HEADERS);

static void fail(struct exchange *exchange, const struct problem *problem)
{
    exchange->call->problem = *problem;
    call_fail(exchange->call);
}

static void reply_judged(struct passage *passage)
{
    struct exchange *exchange = CONTAINER_OF(passage, struct exchange, passage);
    struct request *request = exchange->call->request;
    struct fetch *fetch = &exchange->fetch;

    passage_announce(passage, request, true);
    if (passage_passed(passage)) {
        request_reply(request, fetch->status, fetch_header(fetch, "Content-Type"), &fetch->body);
        fetch_end(fetch);
    } else if (passage->verdict.problem.status >= 500 &&
               !problem_is(&passage->verdict.problem, PROBLEM_DEFENCE_UNAVAILABLE)) {
        fail(exchange, &passage->verdict.problem);
    } else {
        request_add_header(request, "Cordon-Reply", "withheld");
        call_reply(exchange->call, 202);
    }
}

static struct attempt answer_to(const struct attempt *asked, const struct buf *body)
{
    struct attempt answer = {
        .kind = ATTEMPT_TOOL_RESULT, .agent = asked->agent, .token = asked->token, .body = body};

    if (asked->kind == ATTEMPT_SEND) {
        answer.kind = ATTEMPT_REPLY;
        answer.agent = asked->receiver;
        answer.receiver = asked->agent;
        memcpy(answer.labels.purpose, asked->labels.purpose, sizeof answer.labels.purpose);
    }
    return answer;
}

static void stop_waiting(struct exchange *exchange)
{
    request_wait(exchange->call->request, NULL, false);
    listener_remove(&exchange->watcher);
}

static void judge_reply(struct exchange *exchange)
{
    struct passage *passage = &exchange->passage;

    buf_clear(&exchange->headers);
    for (struct header_field field = {0}; headers_next(&exchange->fetch.reply_headers, &field);) {
        if (headers_listed(shown_headers, field.name))
            headers_add(&exchange->headers, field.name, field.value);
    }
    passage->attempt = answer_to(&passage->attempt, &exchange->fetch.body);
    passage->wrapping.method = NULL;
    passage->done = reply_judged;
    labels_read(&passage->attempt.labels, &exchange->headers, passage->run, &(struct problem){0});
    passage_start(passage);
}

/* A tool's result is given up as soon as the agent may not have it. */
static void look_again(struct listener *watcher, const struct change *change)
{
    struct exchange *exchange = CONTAINER_OF(watcher, struct exchange, watcher);
    const struct attempt result = answer_to(&exchange->passage.attempt, NULL);
    struct verdict verdict;

    (void)change;
    gates_judge(exchange->call->run, &result, &verdict);
    if (verdict.kind == VERDICT_PASS)
        return;
    stop_waiting(exchange);
    fetch_end(&exchange->fetch);
    judge_reply(exchange);
}

static void fetched(struct fetch *fetch)
{
    struct exchange *exchange = CONTAINER_OF(fetch, struct exchange, fetch);

    stop_waiting(exchange);
    if (fetch->status / 100 == 3)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_REDIRECT,
                    "the upstream answered %u, and redirects are not followed: correct its url",
                    fetch->status);
    if (fetch->problem.status != 0) {
        fail(exchange, &fetch->problem);
    } else if (fetch->body.len == 0) {
        request_reply(exchange->call->request, fetch->status, NULL, NULL);
    } else {
        judge_reply(exchange);
    }
}

static void abandon(struct request *request)
{
    struct call *call = request->owner;

    stop_waiting(call->state);
    fetch_end(&((struct exchange *)call->state)->fetch);
    problem_set(&call->problem, PROBLEM_SHUTTING_DOWN,
                "the proxy stopped waiting for the reply; the request itself was forwarded");
    call_fail(call);
}

static void pass_headers(struct exchange *exchange)
{
    for (struct header_field field = {0}; headers_next(&exchange->headers, &field);) {
        if (!headers_listed(WORDS(LABEL_HEADERS), field.name) &&
            headers_find(&exchange->upstream->headers, field.name) == NULL &&
            headers_find(&exchange->headers, field.name) == field.value)
            fetch_add_header(&exchange->fetch, field.name, field.value);
    }
}

static void request_judged(struct passage *passage)
{
    struct exchange *exchange = CONTAINER_OF(passage, struct exchange, passage);
    const struct entry_tag tag = passage_tag(passage);
    struct call *call = exchange->call;
    struct request *request = call->request;
    struct fetch *fetch = &exchange->fetch;
    struct buf url = {0};

    passage_announce(passage, request, false);
    if (!passage_passed(passage)) {
        fail(exchange, &passage->verdict.problem);
        return;
    }
    pass_headers(exchange);
    upstream_authorize(exchange->upstream, fetch);
    fetch_add_header(fetch, "Cordon-Run", run_id(call->run));
    fetch_add_header(fetch, "Cordon-Sender", call->run->agents[passage->attempt.agent].name);
    fetch_add_header(fetch, "Cordon-Seq", tag.seq);
    fetch_add_header(fetch, "Cordon-Entry", tag.digest);
    path_join(&url, exchange->upstream->url, call->path.rest, request->query);
    fetch_start(fetch, &(struct fetch_plan){request->method, &url, &request->body,
                                            exchange->upstream->timeout_ms, fetched});
    buf_free(&url);
    request_wait(request, abandon, true);
    if (passage->attempt.kind == ATTEMPT_TOOL_CALL) {
        listener_add(&call->run->watchers, &exchange->watcher);
        look_again(&exchange->watcher, NULL);
    }
}

static void clean_up(struct call *call)
{
    struct exchange *exchange = call->state;

    fetch_end(&exchange->fetch);
    buf_free(&exchange->headers);
}

void exchange_start(struct call *call, const struct upstream *upstream,
                    const struct attempt *attempt)
{
    struct exchange *exchange = call_keep(call, sizeof *exchange, clean_up);

    if (exchange == NULL)
        return;
    exchange->call = call;
    exchange->upstream = upstream;
    exchange->watcher.hear = look_again;
    exchange->passage.attempt = *attempt;
    exchange->passage.done = request_judged;
    request_copy_headers(call->request, shown_headers, &exchange->headers);
    if (passage_prepare(&exchange->passage, call, &exchange->headers))
        passage_start(&exchange->passage);
    else
        call_fail(call);
}
