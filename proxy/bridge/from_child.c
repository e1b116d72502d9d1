#include "proxy/bridge/from_child.h"

#include "proxy/base/limits.h"
#include "proxy/bridge/calls.h"
#include "proxy/bridge/sessions.h"
#include "proxy/bridge/translation.h"

#include <inttypes.h>

enum {
    UNCLAIMED_BYTES = 64 * 1024
};

/* The stateless revision gives some errors a status, by which a client knows the revision. */
static unsigned status_of(const struct session *session, const struct message *response)
{
    const struct span code = span_member(response->rpc.error, "code");

    if (session->speaks != SPEAKS_STATELESS)
        return 200;
    if (json_is(code, "-32601"))
        return 404;
    return json_is(code, "-32021") || json_is(code, "-32022") ? 400 : 200;
}

/* Adds the message with one of the client's own values back in place of each given part. */
static void add_restored(struct buf *out, const struct message *message, struct span one,
                         struct span other, struct span value)
{
    struct buf text = {0};

    buf_add(&text, value.at, value.len);
    message_add(out, message, (struct edit){one, buf_text(&text)},
                (struct edit){other, buf_text(&text)});
    out->failed |= text.failed;
    buf_free(&text);
}

static struct span subscription_in(struct span object)
{
    return span_member(span_member(object, "_meta"), MCP_META "subscriptionId");
}

static void take_response(struct session *session, const struct message *response)
{
    struct stdio_call *call = stdio_call_find(session, json_count(response->rpc.id));
    const bool succeeded = response->rpc.result.at != NULL;
    struct buf line = {0};

    if (call == NULL) {
        session_take_opening(session, response);
        return;
    }
    if (call->works && succeeded)
        *session->back_off = (struct back_off){0};
    if (session_is_translated(session)) {
        translation_respond(call, response);
        return;
    }
    if (message_is(&call->message, "initialize") && succeeded) {
        buf_add(&session->handshake, call->message.rpc.params.at, call->message.rpc.params.len);
        request_add_header(call->request, "Mcp-Session-Id", session->id);
    }
    add_restored(&line, response, response->rpc.id,
                 call->listens ? subscription_in(response->rpc.result) : (struct span){0},
                 call->message.rpc.id);
    stdio_call_respond(call, status_of(session, response), &line);
    stdio_call_free(call);
}

/* Tells the call's client, with `own` in place of the bridge's name for the call. */
static void tell_restored(struct stdio_call *call, const struct message *message, struct span part,
                          struct span own)
{
    struct buf line = {0};

    add_restored(&line, message, part, (struct span){0}, own);
    if (own.at != NULL)
        stdio_call_tell(call, &line);
    buf_free(&line);
}

/* True if the notification names a call. It is dropped if that has ended. */
static bool take_named(struct session *session, const struct message *message)
{
    const struct span token = span_member(message->rpc.params, "progressToken");
    const struct span subscription = subscription_in(message->rpc.params);
    const size_t prefix = strlen(TOKEN_PREFIX);
    struct stdio_call *call;

    if (token.len > prefix && memcmp(token.at, TOKEN_PREFIX, prefix) == 0) {
        call = stdio_call_find(
            session, json_count((struct span){token.at + prefix, token.len - prefix - 1}));
        if (call != NULL && call->request != NULL)
            tell_restored(call, message, token, stdio_call_meta(call, "progressToken"));
        return true;
    }
    if (session->speaks != SPEAKS_STATELESS)
        return false;
    if (subscription.at != NULL) {
        if ((call = stdio_call_find(session, json_count(subscription))) != NULL)
            tell_restored(call, message, subscription, call->message.rpc.id);
        return true;
    }
    if (!message_is(message, "notifications/cancelled"))
        return false;
    call = stdio_call_find(session, json_count(span_member(message->rpc.params, "requestId")));
    if (call != NULL)
        stdio_call_cancel(call);
    return true;
}

/* Any other message does not say which call it belongs to. Some kinds are likely to belong to one,
 * which is known if only one is at work. NULL stands for the session's stream, if it has one. */
static struct stdio_call *choose_call(const struct session *session, const struct message *message)
{
    const bool asks = message->rpc.id.at != NULL;
    const bool of_a_call = asks || message_is(message, "notifications/message") ||
                           message_is(message, "notifications/cancelled");
    struct stdio_call *call, *working = NULL, *any = NULL;
    size_t count = 0;

    TAILQ_FOREACH (call, &session->calls, link) {
        if (!call->sent || call->request == NULL || message_is(&call->message, "initialize"))
            continue;
        any = call;
        working = call->works ? call : working;
        count += call->works;
    }
    if (session->stream != NULL)
        return of_a_call && count == 1 ? working : NULL;
    if (session_is_stateless(session))
        return of_a_call ? working : NULL;
    return working == NULL && asks ? any : working;
}

static void answer_for_client(struct session *session, const struct message *request)
{
    struct buf line = {0};

    message_add_own_answer(&line, request);
    child_write(session->child, &line);
    buf_free(&line);
}

/* The client knows the child's requests by numbers that no later child of the session reuses. */
static bool pass(struct session *session, struct request *to, const struct message *message)
{
    struct span id = message->rpc.id;
    char text[NUMBER_SIZE];
    struct buf line = {0};
    int64_t number = 0;

    if (id.at != NULL) {
        number = question_open(session, id);
    } else if (message_is(message, "notifications/cancelled")) {
        id = span_member(message->rpc.params, "requestId");
        number = question_number(session, id);
        question_answer(session, number, NULL, (struct span){0});
    }
    if (id.at != NULL && number == 0)
        return false;
    snprintf(text, sizeof text, "%" PRId64, number);
    message_add(&line, message, (struct edit){id, text}, (struct edit){0});
    stdio_emit_event(session, to, &line);
    buf_free(&line);
    return true;
}

/* A stateless client can be reached only in a call of its own, or when it repeats one. */
static bool keep_unclaimed(struct session *session, const struct message *message)
{
    if (session->unclaimed.len + message->whole.len > UNCLAIMED_BYTES ||
        (session_is_stateless(session) &&
         (message->rpc.id.at == NULL || !translation_has_parked(session))))
        return false;
    buf_add(&session->unclaimed, message->whole.at, message->whole.len);
    buf_add(&session->unclaimed, "", 1);
    return true;
}

/* False if the message has no place. */
static bool place(struct session *session, const struct message *message)
{
    struct stdio_call *call = choose_call(session, message);
    const bool asks = message->rpc.id.at != NULL;

    if (session_is_translated(session) && !asks)
        return translation_notify(session, call, message);
    if (call == NULL && session->stream == NULL)
        return keep_unclaimed(session, message);
    if (session_is_translated(session))
        return translation_ask(call, message);
    return !(asks && session_is_stateless(session)) &&
           pass(session, call != NULL ? call->request : session->stream, message);
}

/* The line's id is out of reach, so any call that awaits a response may be the one. */
static void take_too_long(struct session *session)
{
    struct problem problem = {0};

    problem_set(&problem, PROBLEM_REPLY_TOO_LARGE,
                "the server wrote a message of over %zu bytes (--max-body)", limits.body_bytes);
    for (struct stdio_call *call = TAILQ_FIRST(&session->calls), *next; call != NULL; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->sent && !call->listens)
            stdio_call_fail(call, &problem);
    }
}

void from_child_line(void *owner, const struct buf *line)
{
    struct session *session = owner;
    struct message message;

    if (line == NULL)
        take_too_long(session);
    else if (!message_read(line, &message, &(struct problem){0}) ||
             span_member(message.whole, "jsonrpc").at == NULL)
        child_note_stray_line(session->child);
    else if (message.rpc.method.at == NULL)
        take_response(session, &message);
    else if (message.rpc.id.at == NULL)
        (void)(take_named(session, &message) || place(session, &message));
    else if (message_is(&message, "ping") || message_is(&message, "roots/list") ||
             !place(session, &message))
        answer_for_client(session, &message);
}

void from_child_retry_unclaimed(struct session *session)
{
    struct buf lines = session->unclaimed;

    session->unclaimed = (struct buf){0};
    for (size_t at = 0, len; at < lines.len; at += len + 1) {
        len = strlen(lines.data + at);
        from_child_line(session, &(struct buf){.data = lines.data + at, .len = len});
    }
    buf_free(&lines);
}
