#include "proxy/bridge/translation.h"

#include "journal/emit.h"
#include "proxy/base/input.h"
#include "proxy/base/text.h"
#include "proxy/bridge/calls.h"
#include "proxy/bridge/sessions.h"
#include "verifier/format/vocabulary.h"

#include <inttypes.h>

#define STATE_PREFIX "\"cordon-question-"
#define ANSWER_KEY "answer"
#define RESOURCES "resourceSubscriptions"

enum {
    MOST_SUBSCRIPTIONS = 1024
};

/* The news that a subscription may ask for, beside that of single resources. */
static const struct {
    const char *method;
    const char *flag;
} list_changes[] = {
    {"notifications/tools/list_changed", "toolsListChanged"},
    {"notifications/prompts/list_changed", "promptsListChanged"},
    {"notifications/resources/list_changed", "resourcesListChanged"},
};

bool translation_declines(struct stdio_call *call)
{
    struct problem problem = {0};

    if (!message_is(&call->message, "server/discover"))
        return false;
    problem_set(&problem, PROBLEM_METHOD_NOT_FOUND,
                "the server predates " STATELESS_VERSION ": open a session with initialize");
    stdio_call_fail(call, &problem);
    return true;
}

static struct span filter_of(const struct stdio_call *call)
{
    return span_member(call->message.rpc.params, "notifications");
}

/* Ends a notification as one of the call's subscription, sends it, and frees it. */
static void tell_subscriber(struct stdio_call *call, struct buf *line)
{
    emit_open(line, "_meta", '{');
    emit_span(line, MCP_META "subscriptionId", call->message.rpc.id);
    emit_close(line, '}');
    message_end(line);
    stdio_call_tell(call, line);
    buf_free(line);
}

static void subscribe(struct stdio_call *call)
{
    const struct span filter = filter_of(call), resources = span_member(filter, RESOURCES);
    struct buf granted = {0}, line = {0};
    char id[NUMBER_SIZE];
    size_t count = 0;

    call->sent = true;
    message_begin(&granted, NULL, "notifications/subscriptions/acknowledged");
    emit_open(&granted, "notifications", '{');
    for (size_t i = 0; i < COUNT_OF(list_changes); i++) {
        if (json_is(span_member(filter, list_changes[i].flag), "true"))
            emit_bool(&granted, list_changes[i].flag, true);
    }
    emit_open(&granted, RESOURCES, '[');
    for (struct member uri = {0}; count++ < MOST_SUBSCRIPTIONS && span_next(resources, &uri);) {
        buf_clear(&line);
        snprintf(id, sizeof id, "%" PRId64, ++call->session->last_number); /* No call awaits it. */
        message_begin(&line, id, "resources/subscribe");
        emit_span(&line, "uri", uri.value);
        message_end(&line);
        if (child_write(call->session->child, &line))
            emit_span(&granted, NULL, uri.value);
    }
    buf_add_text(&granted, "]}");
    tell_subscriber(call, &granted);
    buf_free(&line);
}

void translation_send(struct stdio_call *call)
{
    (call->listens ? subscribe : stdio_call_send)(call);
}

static bool is_same_text(struct span one, struct span other)
{
    struct buf texts[2] = {{0}};
    const bool same = span_text(one, &texts[0]) && span_text(other, &texts[1]) &&
                      strcmp(buf_text(&texts[0]), buf_text(&texts[1])) == 0;

    buf_free(&texts[0]);
    buf_free(&texts[1]);
    return same;
}

static bool wants(struct span filter, const struct message *notification, struct span uri)
{
    const struct span resources = span_member(filter, RESOURCES);

    for (size_t i = 0; i < COUNT_OF(list_changes); i++) {
        if (message_is(notification, list_changes[i].method))
            return json_is(span_member(filter, list_changes[i].flag), "true");
    }
    if (!message_is(notification, "notifications/resources/updated"))
        return false;
    for (struct member each = {0}; span_next(resources, &each);) {
        if (is_same_text(each.value, uri))
            return true;
    }
    return false;
}

/* A higher number is more severe. -1 for no level. */
static int severity(struct span level)
{
    struct buf name = {0};
    int found;

    span_text(level, &name);
    found = vocabulary_find(
        WORDS("debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"),
        buf_text(&name));
    buf_free(&name);
    return found;
}

bool translation_notify(struct session *session, struct stdio_call *call,
                        const struct message *notification)
{
    const struct span uri = span_member(notification->rpc.params, "uri");
    const int least = call != NULL ? severity(stdio_call_meta(call, MCP_META "logLevel")) : -1;
    struct stdio_call *each;
    struct buf line = {0};

    if (least >= 0 && message_is(notification, "notifications/message") &&
        severity(span_member(notification->rpc.params, "level")) >= least) {
        message_add(&line, notification, (struct edit){0}, (struct edit){0});
        stdio_call_tell(call, &line);
        buf_free(&line);
    }
    TAILQ_FOREACH (each, &session->calls, link) {
        if (!each->listens || !each->sent || !wants(filter_of(each), notification, uri))
            continue;
        message_begin(&line, NULL, notification->method);
        if (uri.at != NULL)
            emit_span(&line, "uri", uri);
        tell_subscriber(each, &line);
    }
    return true;
}

/* Adds the members that the stateless revision demands of a result. */
static void emit_result(struct buf *out, const struct message *request, struct span result)
{
    const bool cacheable =
        text_matches("*/list", request->method) || message_is(request, "resources/read");

    emit_open(out, NULL, '{');
    for (struct member member = {0}; span_next(result, &member);)
        emit_member(out, &member);
    if (span_member(result, "resultType").at == NULL)
        emit_string(out, "resultType", "complete");
    if (cacheable && span_member(result, "ttlMs").at == NULL)
        emit_int(out, "ttlMs", 0);
    if (cacheable && span_member(result, "cacheScope").at == NULL)
        emit_string(out, "cacheScope", "private");
    emit_close(out, '}');
}

static void keep_early(struct stdio_call *call, const struct message *response)
{
    struct problem problem = {0};

    buf_free(&call->early);
    if (buffered_take(&call->early_charge, call->session->caller->account, response->whole.len,
                      &problem))
        buf_add(&call->early, response->whole.at, response->whole.len);
    else
        stdio_call_fail(call, &problem);
}

void translation_respond(struct stdio_call *call, const struct message *response)
{
    const struct rpc *rpc = &response->rpc;
    struct buf result = {0}, line = {0};

    if (call->request == NULL) {
        keep_early(call, response);
        return;
    }
    if (span_is(rpc->result, '{'))
        emit_result(&result, &call->message, rpc->result);
    message_add_response(&line, call->message.rpc.id, rpc->error.at != NULL ? "error" : "result",
                         rpc->error.at != NULL ? rpc->error : json_of(&result));
    line.failed |= result.failed;
    stdio_call_respond(call, 200, &line);
    stdio_call_free(call);
    buf_free(&result);
}

/* Cordon judges a result by the call that it answers, so a repeat must be the very same call. */
static struct digest subject_of(const struct message *message)
{
    struct hasher hasher;
    struct span parts[3];

    span_pick(message->rpc.params, WORDS("name", "uri", "arguments"), false, parts,
              &(struct problem){0});
    hasher_start(&hasher);
    hasher_add(&hasher, message->method, strlen(message->method) + 1);
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        hasher_add(&hasher, parts[i].at != NULL ? parts[i].at : "", parts[i].len);
        hasher_add(&hasher, "", 1);
    }
    return hasher_end(&hasher);
}

static bool can_answer(const struct stdio_call *call, const struct message *request)
{
    const struct span offered = stdio_call_meta(call, MCP_META "clientCapabilities");

    if (message_is(request, "sampling/createMessage"))
        return span_member(offered, "sampling").at != NULL;
    return message_is(request, "elicitation/create") &&
           span_member(offered, "elicitation").at != NULL;
}

bool translation_ask(struct stdio_call *call, const struct message *request)
{
    struct buf result = {0}, line = {0};

    if (!can_answer(call, request) ||
        (call->question = question_open(call->session, request->rpc.id)) == 0)
        return false;
    call->subject = subject_of(&call->message);
    buf_printf(&result,
               "{\"resultType\":\"input_required\",\"requestState\":" STATE_PREFIX "%" PRId64
               "\",\"inputRequests\":{\"" ANSWER_KEY "\":{",
               call->question);
    emit_string(&result, "method", request->method);
    emit_span(&result, "params", request->rpc.params);
    buf_add_text(&result, "}}}");
    message_add_response(&line, call->message.rpc.id, "result", json_of(&result));
    line.failed |= result.failed;
    stdio_call_respond(call, 200, &line);
    buf_free(&result);
    return true;
}

bool translation_has_parked(const struct session *session)
{
    const struct stdio_call *call;

    TAILQ_FOREACH (call, &session->calls, link) {
        if (call->request == NULL)
            return true;
    }
    return false;
}

static struct stdio_call *find_parked(const struct session *session, int64_t question,
                                      const struct message *repeat)
{
    const struct digest subject = subject_of(repeat);
    struct stdio_call *call;

    TAILQ_FOREACH (call, &session->calls, link) {
        if (call->request == NULL && call->question == question &&
            digest_equal(&call->subject, &subject))
            break;
    }
    return call;
}

bool translation_resume(struct session *session, struct request *request,
                        const struct message *message)
{
    const struct span state = span_member(message->rpc.params, "requestState");
    const struct span answer =
        span_member(span_member(message->rpc.params, "inputResponses"), ANSWER_KEY);
    const size_t prefix = strlen(STATE_PREFIX);
    struct problem problem = {0};
    struct stdio_call *call;
    struct message early;

    if (state.len <= prefix || memcmp(state.at, STATE_PREFIX, prefix) != 0)
        return false;
    call = find_parked(
        session, json_count((struct span){state.at + prefix, state.len - prefix - 1}), message);
    if (call == NULL || answer.at == NULL) {
        problem_set(&problem, PROBLEM_INVALID_REQUEST, "%s",
                    call == NULL
                        ? "no such call awaits an answer: it has ended, or this one differs"
                        : "\"inputResponses\" lacks \"" ANSWER_KEY "\"");
        stdio_refuse(request, message->rpc.id, &problem);
        return true;
    }
    stdio_call_attach(call, request, message);
    question_answer(session, call->question, "result", answer);
    if (call->early.len > 0 && message_read(&call->early, &early, &problem))
        translation_respond(call, &early);
    session_review(session);
    return true;
}
