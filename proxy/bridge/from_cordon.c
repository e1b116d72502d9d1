#include "proxy/bridge/from_cordon.h"

#include "proxy/bridge/callers.h"
#include "proxy/bridge/calls.h"
#include "proxy/bridge/sessions.h"
#include "proxy/bridge/translation.h"
#include "proxy/http/path.h"
#include "proxy/http/server.h"
#include "proxy/transport/bridge_link.h"

static struct {
    const struct program *programs;
    size_t count;
} tools;

void from_cordon_open(const struct program *programs, size_t count)
{
    tools.programs = programs;
    tools.count = count;
}

static bool find_tool(const struct request *request, struct session_key *key,
                      struct problem *problem)
{
    struct path_match match;

    for (size_t i = 0; i < tools.count && path_matches("/?", request->path, &match); i++) {
        if (strcmp(tools.programs[i].tool, match.parameters[0]) == 0) {
            *key = (struct session_key){request->owner, &tools.programs[i], i};
            return true;
        }
    }
    return PROBLEM(
        problem, PROBLEM_UPSTREAM_FAILED,
        "this tool was no command of the team file when `cordon up` started: restart it");
}

/* A stateless session may serve several clients of one agent, whose ids need not differ. */
static void cancel_named(const struct session *session, struct span id)
{
    struct stdio_call *call, *named = NULL;
    size_t count = 0;

    TAILQ_FOREACH (call, &session->calls, link) {
        if (call->request != NULL && call->message.rpc.id.len == id.len &&
            memcmp(call->message.rpc.id.at, id.at, id.len) == 0) {
            named = call;
            count++;
        }
    }
    if (count == 1)
        stdio_call_cancel(named);
}

/* A message that gets no response is meant for the child that there is, and starts no other. */
static void take_remark(struct session *session, const struct message *message)
{
    const struct rpc *rpc = &message->rpc;
    struct buf line = {0};

    if (message_is(message, "notifications/cancelled")) {
        cancel_named(session, span_member(rpc->params, "requestId"));
    } else if (session->phase != CHILD_READY || session_is_translated(session)) {
        return;
    } else if (rpc->method.at == NULL) {
        question_answer(session, json_count(rpc->id), rpc->error.at != NULL ? "error" : "result",
                        rpc->error.at != NULL ? rpc->error : rpc->result);
    } else {
        message_add(&line, message, (struct edit){0}, (struct edit){0});
        child_write(session->child, &line);
        buf_free(&line);
    }
}

static void post(struct request *request, const char *session_id)
{
    struct problem problem = {0};
    struct session *session = NULL;
    struct session_key key;
    struct message message;
    const bool read = message_read(&request->body, &message, &problem);
    const bool is_call = read && message.rpc.method.at != NULL && message.rpc.id.at != NULL;

    if (server_is_stopping())
        problem_set(&problem, PROBLEM_SHUTTING_DOWN, "the proxy is stopping: try again shortly");
    else if (read && find_tool(request, &key, &problem))
        session = is_call && message_is(&message, "initialize")
                      ? session_begin(key, &message, &problem)
                      : session_find(key, session_id != NULL ? session_id : "", &problem);
    if (session == NULL && is_call && problem.kind != PROBLEM_SESSION_NOT_FOUND) {
        stdio_refuse(request, message.rpc.id, &problem);
    } else if (session == NULL) {
        request_fail(request, &problem);
    } else if (!is_call) {
        take_remark(session, &message);
        request_reply(request, 202, NULL, NULL);
    } else if (!session_is_stateless(session) || !translation_resume(session, request, &message)) {
        stdio_call_open(session, request, &message);
    }
}

static void handle(struct request *request)
{
    const char *session_id = request_header(request, "Mcp-Session-Id");
    struct problem problem = {0};
    struct session *session;
    struct session_key key;

    if (strcmp(request->method, "POST") == 0) {
        post(request, session_id);
    } else if (session_id == NULL || session_id[0] == '\0' || server_is_stopping()) {
        request_reply(request, 405, NULL, NULL);
    } else if (!find_tool(request, &key, &problem) ||
               (session = session_find(key, session_id, &problem)) == NULL) {
        request_fail(request, &problem);
    } else if (strcmp(request->method, "GET") == 0) {
        session_listen(session, request);
    } else {
        session_close(session, "its session was ended");
        request_reply(request, 200, NULL, NULL);
    }
}

void from_cordon_admit(struct request *request)
{
    const char *team = request_header(request, BRIDGE_TEAM_HEADER);
    const char *agent = request_header(request, BRIDGE_AGENT_HEADER);
    struct problem problem = {0};
    struct caller *caller;

    if (team == NULL || agent == NULL) {
        problem_set(&problem, PROBLEM_UPSTREAM_FAILED,
                    "a server on stdio is reached only as a tool with the protocol \"mcp\"");
    } else if ((caller = request->owner = caller_open(team, agent, tools.count)) == NULL) {
        problem_no_memory(&problem);
    } else {
        request_charge(request, caller->account);
        request_accept(request, handle);
        return;
    }
    request_fail(request, &problem);
}
