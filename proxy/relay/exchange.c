#include "proxy/relay/exchange.h"

#include "proxy/http/headers.h"

struct exchange {
    struct call *call;
    const struct upstream *upstream;
    struct passage passage; /* The request's, and then the reply's. */
    struct fetch fetch;
};

static const char *const passed_headers[] = {"Content-Type", "Accept", "traceparent", "tracestate"};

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
    } else if (passage->verdict.problem.status >= 500) {
        fail(exchange, &passage->verdict.problem);
    } else {
        request_add_header(request, "Cordon-Reply", "withheld");
        call_reply(exchange->call, 202);
    }
}

static void fetched(struct fetch *fetch)
{
    struct exchange *exchange = CONTAINER_OF(fetch, struct exchange, fetch);
    const struct attempt asked = exchange->passage.attempt;

    request_wait(exchange->call->request, NULL, false);
    if (fetch->status / 100 == 3)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_REDIRECT,
                    "the upstream answered %u, and redirects are not followed: correct its url",
                    fetch->status);
    if (fetch->problem.status != 0) {
        fail(exchange, &fetch->problem);
    } else if (fetch->body.len == 0) {
        request_reply(exchange->call->request, fetch->status, NULL, NULL);
    } else {
        exchange->passage = (struct passage){
            .run = exchange->call->run,
            .attempt = {.agent = asked.receiver,
                        .receiver = asked.agent,
                        .body = &fetch->body,
                        .digest = digest_of(fetch->body.data, fetch->body.len)},
            .done = reply_judged,
        };
        passage_start(&exchange->passage);
    }
}

static void abandon(struct request *request)
{
    struct call *call = request->owner;

    fetch_end(&((struct exchange *)call->state)->fetch);
    problem_set(&call->problem, PROBLEM_SHUTTING_DOWN,
                "the proxy stopped waiting for the reply; the request itself was forwarded");
    call_fail(call);
}

/* Read now, since the client may have left by the time that the entry is on disk. */
static void copy_headers(struct exchange *exchange)
{
    for (size_t i = 0; i < COUNT_OF(passed_headers); i++) {
        const char *value = request_header(exchange->call->request, passed_headers[i]);

        if (value != NULL && headers_find(&exchange->upstream->headers, passed_headers[i]) == NULL)
            fetch_add_header(&exchange->fetch, passed_headers[i], value);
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
}

static void clean_up(struct call *call)
{
    fetch_end(&((struct exchange *)call->state)->fetch);
}

void exchange_start(struct call *call, const struct upstream *upstream,
                    const struct passage *passage)
{
    struct exchange *exchange = call_keep(call, sizeof *exchange, clean_up);

    if (exchange == NULL)
        return;
    exchange->call = call;
    exchange->upstream = upstream;
    exchange->passage = *passage;
    exchange->passage.done = request_judged;
    copy_headers(exchange);
    passage_start(&exchange->passage);
}
