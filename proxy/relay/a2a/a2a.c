/* A2A 1.0 and 0.3, as JSON-RPC and as REST: which operation a request is, and how it is refused. */
#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/http/headers.h"
#include "proxy/relay/a2a/card.h"
#include "proxy/relay/a2a/endpoint.h"
#include "proxy/relay/a2a/params.h"
#include "proxy/relay/rpc.h"

#include <string.h>
#include <strings.h>

#define A2A_MEDIA_TYPE "application/a2a+json"
#define CURE_FOR_PATH ": if it is the agent's JSON-RPC endpoint, make it the agent's \"url\""

/* Names and paths are patterns, and the first row that fits decides. */
static const struct operation {
    const char *name;
    const char *old_name; /* NULL if the operation is only a path. */
    const char *verbs;
    const char *path;
    enum {
        SEND,
        TASK,
        LIST,
        PUSH,
        CARD,
        PUBLIC_CARD
    } action;
    bool streams;
} operations[] = {
    {"SendMessage", "message/send", "POST", "/message:send", SEND, false},
    {"SendStreamingMessage", "message/stream", "POST", "/message:stream", SEND, true},
    {"*PushNotificationConfig*", "tasks/pushNotificationConfig/*", "GET POST DELETE",
     "/tasks/*/pushNotificationConfigs*", PUSH, false},
    {"CancelTask", "tasks/cancel", "POST", "/tasks/*:cancel", TASK, false},
    {"SubscribeToTask", "tasks/resubscribe", "GET POST", "/tasks/*:subscribe", TASK, true},
    {"GetTask", "tasks/get", "GET", "/tasks/*", TASK, false},
    {"ListTasks", "tasks/list", "GET", "/tasks", LIST, false},
    {"GetExtendedAgentCard", "agent/getAuthenticatedExtendedCard", "GET", "/extendedAgentCard",
     CARD, false},
    {"GetExtendedAgentCard", NULL, "GET", "/card", CARD, false},
    {"GetAgentCard", NULL, "GET", "/.well-known/agent*.json", PUBLIC_CARD, false},
};

/* A2A's own errors, which its clients know by code. */
static const struct known_error {
    enum problem_kind kind;
    int code;
    const char *reason;
    const char *type; /* What the Python client of 0.3 REST goes by. */
} known_errors[] = {
    {PROBLEM_TASK_NOT_FOUND, -32001, "TASK_NOT_FOUND", "TaskNotFoundError"},
    {PROBLEM_PUSH_CLOSED, -32003, "PUSH_NOTIFICATION_NOT_SUPPORTED",
     "PushNotificationNotSupportedError"},
    {PROBLEM_UNSUPPORTED, -32004, "UNSUPPORTED_OPERATION", "UnsupportedOperationError"},
    {PROBLEM_METHOD_NOT_FOUND, RPC_METHOD_NOT_FOUND, "METHOD_NOT_FOUND", "MethodNotFoundError"},
};

struct a2a {
    enum {
        UNREAD,
        JSON_RPC,
        REST,
        OLD_REST
    } dialect;
    const struct operation *operation;
    struct span id;
    const char *version; /* "0" or "1" if the request names its version, and else NULL. */
    struct problem query_flaw;
    struct buf url; /* In place of the agent's, if its endpoint is spelled otherwise. */
};

/* Where the path begins to name a REST operation, as leniently as any server could see one. */
static char *find_rest_part(char *path)
{
    for (; *path != '\0'; path += 1 + strcspn(path + 1, "/")) {
        size_t len = strcspn(path + 1, "/");

        if (strcspn(path + 1, ":;%\\") < len)
            return path;
        for (const char *const *word = WORDS("tasks", "card", "extendedAgentCard", ".well-known");
             *word != NULL; word++) {
            if (strlen(*word) == len && strncasecmp(path + 1, *word, len) == 0)
                return path;
        }
    }
    return NULL;
}

static struct span read_rpc(struct relayed *relayed, struct span body, struct problem *problem)
{
    struct a2a *a2a = relayed->state;
    struct buf method = {0};
    struct rpc rpc;

    if (a2a_query_suits_rpc(relayed->call->request->query))
        a2a->query_flaw.kind = PROBLEM_NONE;
    rpc = rpc_read(body, problem);
    span_name(rpc.method, "method", &method, problem);
    for (const struct operation *row = operations; row->old_name != NULL && a2a->operation == NULL;
         row++) {
        if (text_matches(row->name, buf_text(&method)) ||
            text_matches(row->old_name, buf_text(&method)))
            a2a->operation = row;
    }
    if (problem->kind == PROBLEM_NONE) {
        a2a->dialect = JSON_RPC;
        a2a->id = rpc.id;
    }
    if (a2a->operation == NULL)
        problem_set(problem, PROBLEM_METHOD_NOT_FOUND,
                    "the proxy does not relay the method \"%.100s\"", buf_text(&method));
    buf_free(&method);
    return rpc.params;
}

static void begin(struct relayed *relayed, struct proposal *out, struct problem *problem)
{
    const struct request *request = relayed->call->request;
    const char *version = headers_find(&relayed->headers, "A2A-Version");
    struct a2a *a2a = relayed->state;

    (void)out;
    (void)problem;
    if (version == NULL)
        version = request_parameter(request, "A2A-Version");
    if (version != NULL)
        a2a->version = version[0] == '0' ? "0" : "1";
    request_knows_parameters(request,
                             WORDS("A2A-Version", "historyLength", "history_length", "tenant"),
                             &a2a->query_flaw);
}

static bool is_old_rest(const struct a2a *a2a, const char *path, const char *part)
{
    return a2a->version != NULL ? a2a->version[0] == '0'
                                : part - path >= 3 && strncmp(part - 3, "/v1", 3) == 0;
}

static void read_rest(struct relayed *relayed, const char *path, char *part, bool names_method,
                      struct proposal *out, struct problem *problem)
{
    const struct request *request = relayed->call->request;
    struct a2a *a2a = relayed->state;

    for (size_t i = 0; i < COUNT_OF(operations) && a2a->operation == NULL; i++) {
        if (text_matches(operations[i].path, part) &&
            vocabulary_find(WORDS("GET", "POST", "DELETE"), request->method) >= 0 &&
            strstr(operations[i].verbs, request->method) != NULL)
            a2a->operation = &operations[i];
    }
    if (a2a->operation == NULL)
        problem_set(problem, PROBLEM_NOT_FOUND, "this method and path are no A2A operation%s",
                    names_method ? CURE_FOR_PATH : "");
    if (names_method)
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "a JSON-RPC request cannot go to this REST path" CURE_FOR_PATH);
    if (a2a->operation == NULL || problem->kind != PROBLEM_NONE)
        return;
    a2a->dialect = is_old_rest(a2a, path, part) ? OLD_REST : REST;
    if (a2a->operation->action == TASK) {
        part[strlen(part) - strlen(strchr(a2a->operation->path, '*') + 1)] = '\0';
        proposal_add_id(out, ID_USED, BINDING_TASK, part + strlen("/tasks/"));
    }
}

/* Finds the operation and the dialect, and returns the parameters. `path` is decoded. */
static struct span read_envelope(struct relayed *relayed, char *path, struct proposal *out,
                                 struct problem *problem)
{
    const struct request *request = relayed->call->request;
    const bool is_post = strcmp(request->method, "POST") == 0;
    char *part = find_rest_part(path);
    struct span body = {0}, method;

    if (part == NULL && !is_post)
        problem_set(problem, PROBLEM_NOT_FOUND,
                    "this is no A2A route: the card is at .well-known/agent-card.json");
    if (part == NULL || request->body.len > 0)
        body = span_parse(&request->body, problem);
    span_pick(body, WORDS("method"), false, &method, problem);
    if (part == NULL || (is_post && method.at != NULL && a2a_path_suits_rpc(part, body)))
        return read_rpc(relayed, body, problem);
    read_rest(relayed, path, part, method.at != NULL, out, problem);
    return body;
}

static void read_operation(struct relayed *relayed, struct span params, struct proposal *out,
                           struct problem *problem)
{
    const struct a2a *a2a = relayed->state;
    const struct operation *operation = a2a->operation;

    if (channel_treatment(relayed->peer, CHANNEL_CALLER_METHOD, operation->name) == ENTRY) {
        if (a2a->query_flaw.kind != PROBLEM_NONE)
            *problem = a2a->query_flaw;
        else
            a2a_read_params(params, operation->action == TASK && a2a->dialect == JSON_RPC, out,
                            problem);
    } else if (operation->action == PUSH) {
        a2a_object_to_push(out);
    } else {
        proposal_object(out, PROBLEM_UNSUPPORTED,
                        "tasks are not listed, since the list would show other agents' tasks");
    }
    /* A client reads a card as JSON, whatever its type. */
    relayed->whole = operation->action >= CARD;
    if (operation->action == PUBLIC_CARD && relayed->upstream.card_url != NULL) {
        relayed->url = relayed->upstream.card_url;
        relayed->path = "";
    }
}

static void read_request(struct relayed *relayed, struct proposal *out, struct problem *problem)
{
    const char *type = headers_find(&relayed->headers, "Content-Type");
    struct a2a *a2a = relayed->state;
    struct buf path = {0};
    struct span params;

    a2a_resolve_endpoint(relayed, &a2a->url);
    path_decode(&path, relayed->path);
    if (path.failed || a2a->url.failed) {
        problem_no_memory(problem);
    } else {
        params = read_envelope(relayed, path.data, out, problem);
        if (problem->kind == PROBLEM_NONE)
            read_operation(relayed, params, out, problem);
    }
    /* Under another type or charset, the server could read other text than the gates did. */
    if (relayed->call->request->body.len > 0)
        relayed->content_type = type != NULL && strcasestr(type, A2A_MEDIA_TYPE) == type
                                    ? A2A_MEDIA_TYPE
                                    : JSON_MEDIA_TYPE;
    buf_free(&path);
}

static void read_reply(const struct relayed *relayed, struct span value, struct proposal *out,
                       struct buf *replacement, struct problem *problem)
{
    const struct a2a *a2a = relayed->state;

    if (relayed->status / 100 != 2)
        return;
    if (a2a->dialect == JSON_RPC)
        span_pick(value, WORDS("result"), false, &value, problem);
    if (a2a->operation->action == SEND) {
        a2a_read_result(value, out, problem);
    } else if (a2a->operation->action >= CARD && a2a->dialect != JSON_RPC) {
        a2a_rewrite_card(relayed, value, replacement, NULL, problem);
    } else if (a2a->operation->action >= CARD && value.at != NULL) {
        rpc_begin_response(replacement, a2a->id);
        a2a_rewrite_card(relayed, value, replacement, "result", problem);
        emit_close(replacement, '}');
    }
}

static const char *status_name(unsigned status)
{
    switch (status) {
    case 400:
        return "FAILED_PRECONDITION";
    case 403:
        return "PERMISSION_DENIED";
    case 404:
        return "NOT_FOUND";
    case 429:
        return "RESOURCE_EXHAUSTED";
    default:
        return status < 500 ? "ABORTED" : "UNAVAILABLE";
    }
}

static void emit_rest_error(struct buf *out, unsigned status, const struct problem *problem,
                            const struct known_error *known)
{
    emit_open(out, NULL, '{');
    emit_open(out, "error", '{');
    rpc_emit_cause(out, (int)status, problem);
    emit_string(out, "status", status_name(status));
    emit_open(out, "details", '[');
    emit_open(out, NULL, '{');
    emit_string(out, "@type", "type.googleapis.com/google.rpc.ErrorInfo");
    emit_string(out, "reason", known != NULL ? known->reason : problem->code);
    emit_string(out, "domain", known != NULL ? "a2a-protocol.org" : "cordon");
    buf_add_text(out, "}]}}");
}

static void word(const struct relayed *relayed, enum stop stop, const struct problem *problem,
                 struct wording *out)
{
    const struct a2a *a2a = relayed->state;
    const struct known_error *known = NULL;
    int code;

    if (a2a->dialect == UNREAD)
        return;
    for (size_t i = 0; i < COUNT_OF(known_errors); i++) {
        if (problem->kind == known_errors[i].kind)
            known = &known_errors[i];
    }
    /* A status that invites a retry would have the message delivered twice. */
    out->status =
        stop == STOP_REPLY || problem->kind == PROBLEM_HELD ? 403 : problem_status(problem);
    code = known != NULL ? known->code : RPC_OWN_CODES - (int)out->status;
    if (a2a->dialect == JSON_RPC) {
        if (known != NULL)
            out->status = a2a->operation != NULL && a2a->operation->streams ? 403 : 200;
        rpc_emit_error(&out->body, a2a->id, code, problem);
    } else if (a2a->dialect == REST) {
        emit_rest_error(&out->body, out->status, problem, known);
    } else {
        emit_open(&out->body, NULL, '{');
        rpc_emit_cause(&out->body, code, problem);
        if (known != NULL)
            emit_string(&out->body, "type", known->type);
        emit_close(&out->body, '}');
    }
}

static void clean_up(struct relayed *relayed)
{
    buf_free(&((struct a2a *)relayed->state)->url);
}

const struct adapter a2a_adapter = {
    .state_size = sizeof(struct a2a),
    .raises_errors = true,
    .begin = begin,
    .read_request = read_request,
    .read_reply = read_reply,
    .word = word,
    .clean_up = clean_up,
};
