#include "proxy/relay/inbox/post.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/flow/lineage.h"
#include "proxy/http/headers.h"
#include "proxy/relay/attempt.h"
#include "proxy/relay/attempt_spans.h"
#include "proxy/relay/channels.h"
#include "proxy/run/inbox.h"
#include "proxy/run/inbox_body.h"
#include "proxy/run/inbox_drain.h"

enum {
    CONTENT_TYPE_MAX = 256,
    ACCEPTED = 202,
};

struct post {
    struct attempt attempt;
    struct buf headers;
    struct inbox_upload upload;
};

static struct inbox_upload *upload_of(struct attempt *attempt)
{
    return &CONTAINER_OF(attempt, struct post, attempt)->upload;
}

static void store_body(struct attempt *attempt)
{
    inbox_upload_advance(upload_of(attempt));
}

static void advanced(struct inbox_upload *upload, bool ok)
{
    struct problem problem = {0};

    if (!ok)
        inbox_drain_failed(upload->run, &problem);
    attempt_resume(&CONTAINER_OF(upload, struct post, upload)->attempt, ok ? NULL : &problem);
}

static void put_in_inbox(struct attempt *attempt, const struct shaped_entry *entry)
{
    const struct proposal *proposal = &attempt->proposal;
    struct call *call = attempt->call;
    struct otel_span *span = &attempt->span;
    char traceparent[TRACEPARENT_SIZE];

    (void)entry;
    if (!attempt_passed(attempt))
        return;
    attempt_span_begin(attempt);
    inbox_put(
        call->run, (struct edge){proposal->agent, proposal->receiver},
        (struct inbox_message){
            .bytes = proposal->body->len,
            .digest = proposal->digest,
            .exposure = exposure_since(call->run, proposal->agent, proposal->began),
            .content_type = headers_find(attempt->head.headers, "Content-Type"),
            .traceparent = span->begun ? traceparent_write(&span->context, traceparent) : NULL,
            .tracestate = otel_state(span),
            .purpose = proposal->labels.purpose},
        upload_of(attempt));
    attempt->message_id = inbox_last_id(call->run);
    emit_open(&call->answer, NULL, '{');
    emit_int(&call->answer, "id", attempt->message_id);
    emit_close(&call->answer, '}');
    call_save_answer(call, ACCEPTED);
    listeners_tell(inbox_readers(inbox_of(call->run, proposal->receiver)), NULL);
}

static void answer(struct attempt *attempt)
{
    inbox_upload_end(upload_of(attempt));
    attempt_answer(attempt, ACCEPTED);
}

static void start(struct call *call)
{
    attempt_start(&((struct post *)call->state)->attempt);
}

static void clean_up(struct call *call)
{
    struct post *post = call->state;

    attempt_end(&post->attempt);
    buf_free(&post->headers);
}

void post_to_inbox(struct call *call, uint32_t receiver)
{
    const char *type = request_header(call->request, "Content-Type");
    struct post *post = call_keep(call, sizeof *post, clean_up);

    if (post == NULL)
        return;
    attempt_prepare(&post->attempt, call, ATTEMPT_SEND, answer);
    post->attempt.proposal.receiver = receiver;
    post->attempt.proposal.to_inbox = true;
    post->attempt.proposal.upload = &post->upload;
    post->attempt.appended = put_in_inbox;
    post->attempt.store_body = store_body;
    post->upload = (struct inbox_upload){call->run, call->token->agent, &call->request->body,
                                         .advanced = advanced};
    channels_copy_headers(PEER_INBOX, NULL, call->request, &post->headers);
    if (type != NULL && !text_is_printable(type, 0, CONTENT_TYPE_MAX))
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "Content-Type must be at most %d printable ASCII characters", CONTENT_TYPE_MAX);
    if (attempt_read_request(&post->attempt, &post->headers))
        call_once(call, start);
    else
        call_fail(call);
}
