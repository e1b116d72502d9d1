#include "proxy/relay/send.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/http/headers.h"
#include "proxy/relay/exchange.h"
#include "proxy/run/inbox.h"
#include "proxy/run/upstreams.h"

enum {
    CONTENT_TYPE_MAX = 256
};

struct posting {
    struct call *call;
    struct passage passage;
    struct buf headers;
};

static void put_in_inbox(struct passage *passage)
{
    const struct posting *posting = CONTAINER_OF(passage, struct posting, passage);
    const struct attempt *attempt = &passage->attempt;
    const struct edge edge = {attempt->agent, attempt->receiver};
    struct call *call = posting->call;

    passage_announce(passage, call->request, false);
    call->problem = passage->verdict.problem;
    if (passage_passed(passage) &&
        inbox_has_room(call->run, edge, attempt->body->len, &call->problem)) {
        inbox_put(
            call->run,
            (struct inbox_message){.sender = edge.from,
                                   .receiver = edge.to,
                                   .digest = attempt->digest,
                                   .content_type = headers_find(&posting->headers, "Content-Type"),
                                   .purpose = attempt->labels.purpose},
            attempt->body);
        passage_charge(passage);
        emit_open(&call->answer, NULL, '{');
        emit_int(&call->answer, "id", inbox_last_id(call->run));
        emit_close(&call->answer, '}');
        listeners_tell(inbox_readers(inbox_of(call->run, edge.to)), NULL);
    }
    call_reply(call, 202);
}

static void post(struct call *call)
{
    struct passage *passage = &((struct posting *)call->state)->passage;
    const struct edge edge = {passage->attempt.agent, passage->attempt.receiver};

    /* It will then be turned away in this same turn, and the inspector need not see it. */
    passage->attempt.inspected =
        !inbox_has_room(call->run, edge, call->request->body.len, &(struct problem){0});
    passage_start(passage);
}

static void clean_up(struct call *call)
{
    buf_free(&((struct posting *)call->state)->headers);
}

static void send_to_inbox(struct call *call, const struct attempt *attempt)
{
    const char *type = request_header(call->request, "Content-Type");
    struct posting *posting = call_keep(call, sizeof *posting, clean_up);

    if (posting == NULL)
        return;
    posting->call = call;
    posting->passage.attempt = *attempt;
    posting->passage.deferred = true;
    posting->passage.done = put_in_inbox;
    request_copy_headers(call->request, WORDS("Content-Type", LABEL_HEADERS), &posting->headers);
    if (type != NULL && !text_is_printable(type, 0, CONTENT_TYPE_MAX))
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "Content-Type must be at most %d printable ASCII characters", CONTENT_TYPE_MAX);
    if (passage_prepare(&posting->passage, call, &posting->headers))
        call_once(call, post);
    else
        call_fail(call);
}

void send_message(struct call *call)
{
    struct attempt attempt = {.kind = ATTEMPT_SEND};

    if (!call_agent(call, 1, &attempt.receiver))
        call_fail(call);
    else if (upstream_of_agent(call->run, attempt.receiver)->url == NULL)
        send_to_inbox(call, &attempt);
    else
        exchange_start(call, upstream_of_agent(call->run, attempt.receiver), NULL, &attempt);
}
