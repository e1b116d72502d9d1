#include "proxy/bridge/calls.h"

#include "journal/emit.h"
#include "proxy/base/limits.h"
#include "proxy/bridge/sessions.h"
#include "proxy/relay/channels.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_QUESTIONS = 256,
    MOST_QUESTION_ID_BYTES = 256,
};

static void on_drained(struct request *request)
{
    session_review(request->owner);
}

void stdio_emit_event(struct session *session, struct request *request, const struct buf *line)
{
    struct buf event = {0};

    request->owner = session;
    if (!request->streamed)
        request_stream(request, 200, EVENT_STREAM_MEDIA_TYPE, on_drained);
    if (line == NULL)
        return;
    buf_add_text(&event, "event: message\ndata: ");
    buf_add(&event, line->data, line->len);
    buf_add_text(&event, "\n\n");
    event.failed |= line->failed;
    request_stream_give(request, &event);
    session_pace(session);
}

static void emit_failure(struct buf *out, struct span id, const struct problem *problem)
{
    rpc_emit_error(out, id,
                   problem->kind == PROBLEM_METHOD_NOT_FOUND
                       ? RPC_METHOD_NOT_FOUND
                       : RPC_OWN_CODES - (int)problem_status(problem),
                   problem);
}

/* The status is 200, because a client may drop its session over any other. */
void stdio_refuse(struct request *request, struct span id, const struct problem *problem)
{
    struct buf body = {0};

    emit_failure(&body, id, problem);
    request_reply(request, 200, JSON_MEDIA_TYPE, &body);
}

/* The result could not be delivered any more, whether the client left or Cordon cut it off. */
static void on_departure(struct request *request)
{
    const struct session *session = request->owner;
    struct stdio_call *call;

    TAILQ_FOREACH (call, &session->calls, link) {
        if (call->request == request) {
            stdio_call_cancel(call);
            return;
        }
    }
}

void stdio_call_attach(struct stdio_call *call, struct request *request,
                       const struct message *message)
{
    call->request = request;
    call->message = *message;
    request->owner = call->session;
    request_wait(request, on_departure, false);
}

void stdio_call_open(struct session *session, struct request *request,
                     const struct message *message)
{
    struct problem problem = {0};
    struct stdio_call *call = NULL;

    session_review(session);
    if (session->call_count >= limits.open_requests)
        problem_set(&problem, PROBLEM_TOO_MANY_OPEN,
                    "the server has %zu calls of this agent under way (--max-open-requests)",
                    limits.open_requests);
    else if ((call = calloc(1, sizeof *call)) == NULL)
        problem_no_memory(&problem);
    if (call == NULL) {
        stdio_refuse(request, message->rpc.id, &problem);
        return;
    }
    call->session = session;
    call->number = ++session->last_number;
    call->listens = message_is(message, "subscriptions/listen");
    call->works = !call->listens &&
                  channel_treatment(PEER_MCP_TOOL, CHANNEL_CALLER_METHOD, message->method) == ENTRY;
    TAILQ_INSERT_TAIL(&session->calls, call, link);
    session->call_count++;
    stdio_call_attach(call, request, message);
}

struct stdio_call *stdio_call_find(const struct session *session, int64_t number)
{
    struct stdio_call *call;

    TAILQ_FOREACH (call, &session->calls, link) {
        if (call->sent && call->number == number)
            break;
    }
    return call;
}

struct span stdio_call_meta(const struct stdio_call *call, const char *name)
{
    return span_member(span_member(call->message.rpc.params, "_meta"), name);
}

/* Two clients of one agent may use the same progress token, so the child gets the bridge's. That of
 * a task is left alone, as it outlasts the call. A server with a session refuses an envelope. */
static void emit_meta(struct buf *out, const struct stdio_call *call, struct span meta)
{
    const struct span token = span_member(meta, "progressToken");
    const struct span offered = span_member(meta, MCP_META "clientCapabilities");
    const bool makes_task = span_member(call->message.rpc.params, "task").at != NULL;

    emit_open(out, NULL, '{');
    for (struct member member = {0}; span_next(meta, &member);) {
        if (member.value.at == token.at && !makes_task) {
            emit_key(out, "progressToken");
            buf_printf(out, TOKEN_PREFIX "%" PRId64 "\"", call->number);
        } else if (session_is_translated(call->session) &&
                   span_key_resembles(member.key, MCP_META "*")) {
            continue;
        } else if (!span_key_resembles(member.key, MCP_META "clientCapabilities")) {
            emit_member(out, &member);
        } else if (member.value.at == offered.at) {
            message_emit_capabilities(out, MCP_META "clientCapabilities", offered);
        }
    }
    emit_close(out, '}');
}

static void add_for_child(struct buf *out, const struct stdio_call *call)
{
    struct span meta = span_member(call->message.rpc.params, "_meta");
    struct buf new_meta = {0};
    char id[NUMBER_SIZE];

    snprintf(id, sizeof id, "%" PRId64, call->number);
    if (message_is(&call->message, "initialize")) {
        message_begin(out, id, "initialize");
        message_emit_params(out, call->message.rpc.params);
        message_end(out);
        return;
    }
    if (span_is(meta, '{'))
        emit_meta(&new_meta, call, meta);
    else
        meta = (struct span){0};
    message_add(out, &call->message, (struct edit){call->message.rpc.id, id},
                (struct edit){meta, buf_text(&new_meta)});
    out->failed |= new_meta.failed;
    buf_free(&new_meta);
}

void stdio_call_send(struct stdio_call *call)
{
    struct problem problem = {0};
    struct buf line = {0};

    add_for_child(&line, call);
    if (!(call->sent = child_write(call->session->child, &line))) {
        problem_set(&problem, PROBLEM_UPSTREAM_FAILED,
                    "the server is not reading its input, so the request was not sent");
        stdio_call_fail(call, &problem);
    }
    buf_free(&line);
}

void stdio_call_tell(struct stdio_call *call, const struct buf *line)
{
    stdio_emit_event(call->session, call->request, line);
}

void stdio_call_respond(struct stdio_call *call, unsigned status, struct buf *response)
{
    struct request *request = call->request;

    if (request->streamed || response == NULL) {
        stdio_call_tell(call, response);
        request_stream_end(request);
    } else {
        request_reply(request, status, JSON_MEDIA_TYPE, response);
    }
    if (response != NULL)
        buf_free(response);
    call->request = NULL;
    call->parked_at = loop_now();
}

void stdio_call_free(struct stdio_call *call)
{
    struct session *session = call->session;

    TAILQ_REMOVE(&session->calls, call, link);
    session->call_count--;
    session->used_at = loop_now();
    session_review(session);
    buffered_release(&call->early_charge);
    buf_free(&call->early);
    free(call);
}

static void tell_child_to_stop(const struct stdio_call *call)
{
    struct session *session = call->session;
    struct buf line = {0};

    if (!call->sent || session->child == NULL || message_is(&call->message, "initialize") ||
        (call->listens && session_is_translated(session)))
        return;
    if (call->request == NULL)
        question_answer(session, call->question, NULL, (struct span){0});
    message_begin(&line, NULL, "notifications/cancelled");
    emit_int(&line, "requestId", call->number);
    message_end(&line);
    child_write(session->child, &line);
    buf_free(&line);
}

void stdio_call_fail(struct stdio_call *call, const struct problem *problem)
{
    struct buf response = {0};

    tell_child_to_stop(call);
    if (call->request != NULL) {
        emit_failure(&response, call->message.rpc.id, problem);
        stdio_call_respond(call, 200, &response);
    }
    stdio_call_free(call);
}

void stdio_call_cancel(struct stdio_call *call)
{
    tell_child_to_stop(call);
    if (call->request != NULL)
        stdio_call_respond(call, 200, NULL);
    stdio_call_free(call);
}

static void question_close(struct session *session, struct question *question)
{
    TAILQ_REMOVE(&session->questions, question, link);
    session->question_count--;
    free(question);
}

int64_t question_open(struct session *session, struct span id)
{
    struct question *question;

    if (id.len > MOST_QUESTION_ID_BYTES ||
        (question = calloc(1, sizeof *question + id.len + 1)) == NULL)
        return 0;
    if (session->question_count == MOST_QUESTIONS)
        question_close(session, TAILQ_FIRST(&session->questions));
    question->number = ++session->last_number;
    memcpy(question->id, id.at, id.len);
    TAILQ_INSERT_TAIL(&session->questions, question, link);
    session->question_count++;
    return question->number;
}

int64_t question_number(const struct session *session, struct span id)
{
    const struct question *question;

    TAILQ_FOREACH (question, &session->questions, link) {
        if (json_is(id, question->id))
            return question->number;
    }
    return 0;
}

void question_answer(struct session *session, int64_t number, const char *key, struct span value)
{
    struct question *question;
    struct buf line = {0};

    TAILQ_FOREACH (question, &session->questions, link) {
        if (question->number == number)
            break;
    }
    if (question == NULL)
        return;
    if (value.at != NULL) {
        message_add_response(&line, (struct span){question->id, strlen(question->id)}, key, value);
        child_write(session->child, &line);
        buf_free(&line);
    }
    question_close(session, question);
}

void questions_forget(struct session *session)
{
    for (struct question *question = TAILQ_FIRST(&session->questions), *next; question != NULL;
         question = next) {
        next = TAILQ_NEXT(question, link);
        question_close(session, question);
    }
}
