#include "proxy/relay/send.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/relay/exchange.h"
#include "proxy/run/inbox.h"

enum {
    CONTENT_TYPE_MAX = 256
};

struct posting {
    struct call *call;
    struct passage passage;
    const char *content_type;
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
        inbox_put(call->run, edge, attempt->body, &attempt->digest, posting->content_type);
        emit_open(&call->answer, NULL, '{');
        emit_int(&call->answer, "id", call->run->last_letter);
        emit_close(&call->answer, '}');
        listeners_tell(&call->run->agents[edge.to].inbox.readers, NULL);
    }
    call_reply(call, 202);
}

static void post(struct call *call)
{
    passage_start(&((struct posting *)call->state)->passage);
}

static void send_to_inbox(struct call *call, const struct passage *passage)
{
    const char *type = request_header(call->request, "Content-Type");
    struct posting *posting;

    if (type != NULL && !text_is_printable(type, 0, CONTENT_TYPE_MAX)) {
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "Content-Type must be at most %d printable ASCII characters", CONTENT_TYPE_MAX);
        call_fail(call);
    } else if ((posting = call_keep(call, sizeof *posting, NULL)) != NULL) {
        *posting = (struct posting){call, *passage, type};
        posting->passage.deferred = true;
        posting->passage.done = put_in_inbox;
        call_once(call, post);
    }
}

void send_message(struct call *call)
{
    const struct buf *body = &call->request->body;
    struct passage passage = {
        .run = call->run,
        .attempt = {.agent = call->token->agent,
                    .body = body,
                    .digest = digest_of(body->data, body->len)},
        .throttled = true,
    };

    if (!call_agent(call, 1, &passage.attempt.receiver) ||
        !path_stays_inside(call->path.rest, call->request->query, &call->problem))
        call_fail(call);
    else if (call->run->agents[passage.attempt.receiver].upstream.url == NULL)
        send_to_inbox(call, &passage);
    else
        exchange_start(call, &call->run->agents[passage.attempt.receiver].upstream, &passage);
}
