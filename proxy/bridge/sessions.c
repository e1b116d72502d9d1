#include "proxy/bridge/sessions.h"

#include "journal/emit.h"
#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/bridge/callers.h"
#include "proxy/bridge/calls.h"
#include "proxy/bridge/from_child.h"
#include "proxy/bridge/session_id.h"
#include "proxy/bridge/translation.h"
#include "proxy/transport/transport.h"

#include <errno.h>
#include <stdlib.h>

enum {
    SPARE_SESSIONS = 256, /* What a caller may keep beside those that have a child. */
    BACKLOG_BYTES = 256 * 1024,
    TICK_MS = 15 * 1000,
    DISCOVERY_MS = 30 * 1000,
    FIRST_BACK_OFF_MS = 250,
    MOST_DOUBLINGS = 7,
    LONGEST_WAIT_MS = 2000, /* A call that would wait longer for a restart fails at once. */
    STEADY_MS = 60 * 1000,  /* After a child has lived so long, earlier crashes are forgotten. */
};

static int64_t idle_ms(void)
{
    return (int64_t)limits.idle_child_seconds * 1000;
}

static void start_tick(struct session *session)
{
    timer_start(&session->tick, idle_ms() / 4 < TICK_MS ? idle_ms() / 4 : TICK_MS);
}

static void fail_calls(struct session *session, bool unsent_too, const struct problem *problem)
{
    for (struct stdio_call *call = TAILQ_FIRST(&session->calls), *next; call != NULL; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->sent || unsent_too)
            stdio_call_fail(call, problem);
    }
}

static void forget_child(struct session *session)
{
    session->caller->children -= session->child != NULL;
    session->child = NULL;
    session->phase = CHILD_FRESH;
    questions_forget(session);
    buf_free(&session->unclaimed);
}

static void end_child(struct session *session)
{
    if (session->child != NULL)
        child_stop(session->child);
    forget_child(session);
}

static void stop_child(struct session *session, const char *why)
{
    struct problem problem = {0};

    problem_set(&problem, PROBLEM_UPSTREAM_FAILED, "the server was stopped, because %s", why);
    fail_calls(session, true, &problem);
    end_child(session);
}

void session_dismiss(struct session *session, const char *why)
{
    stop_child(session, why);
    if (session->handshake.len == 0)
        return;
    buf_free(&session->handshake);
    if (!session_id_read(session->id, &session->handshake))
        buf_free(&session->handshake);
}

void session_close(struct session *session, const char *why)
{
    stop_child(session, why);
    session_listen(session, NULL);
    timer_stop(&session->step);
    timer_stop(&session->tick);
    TAILQ_REMOVE(&session->caller->sessions, session, link);
    session->caller->session_count--;
    buf_free(&session->handshake);
    free(session);
}

static void note_failure(struct session *session, const char *how)
{
    struct back_off *back_off = session->back_off;
    struct problem problem = {0};

    log_with(LOG_WARNING,
             LOG_FIELDS(LOG_FIELD("tool", session->program->tool),
                        LOG_FIELD("agent", session->caller->account->name)),
             "the server %s", how);
    if (loop_now() - session->started_at > STEADY_MS)
        back_off->crashes = 0;
    back_off->until =
        loop_now() + (back_off->crashes > 0 ? FIRST_BACK_OFF_MS << (back_off->crashes - 1) : 0);
    back_off->crashes += back_off->crashes <= MOST_DOUBLINGS;
    problem_set(&problem, PROBLEM_UPSTREAM_FAILED,
                "the server %s; the log of `cordon up` has its standard error", how);
    fail_calls(session, true, &problem);
    session->speaks = SPEAKS_UNKNOWN;
}

/* Some servers end when their first message is not the handshake. */
static void on_ended(void *owner, const char *how)
{
    struct session *session = owner;
    const bool discovering = session->phase == CHILD_DISCOVERING;

    forget_child(session);
    if (discovering)
        session->speaks = SPEAKS_HANDSHAKE;
    else
        note_failure(session, how);
    session_review(session);
}

/* True with a child. False with a problem, or with none if the session has to wait. */
static bool start_child(struct session *session, struct problem *problem)
{
    static const struct child_events events = {from_child_line, on_ended, NULL};
    const int64_t wait_ms = session->back_off->until - loop_now();
    struct caller *caller = session->caller;
    struct session *victim;

    if (wait_ms > LONGEST_WAIT_MS)
        return PROBLEM(problem, PROBLEM_UPSTREAM_FAILED,
                       "the server keeps failing, and is not started again for %d seconds",
                       (int)(wait_ms / 1000) + 1);
    if (wait_ms > 0) {
        timer_start(&session->step, wait_ms);
        return false;
    }
    if (!caller_find_room(caller, &victim, problem))
        return false;
    if (victim != NULL)
        stop_child(victim, "another needed its place (--max-children)");
    children_hurry(caller->account->name, limits.agent_children);
    children_hurry(NULL, limits.children);
    session->child = child_start(session->program, caller->account->name, &events, session);
    if (session->child == NULL)
        return PROBLEM(problem, PROBLEM_UPSTREAM_FAILED, "the server could not be started: %s",
                       strerror(errno));
    caller->children++;
    session->started_at = loop_now();
    return true;
}

static bool awaits_its_handshake(const struct session *session)
{
    return !session_is_stateless(session) && session->handshake.len == 0;
}

/* Says to a fresh child what has to come before any call. */
static void open_child(struct session *session)
{
    struct buf line = {0};

    if (awaits_its_handshake(session) || session->speaks == SPEAKS_STATELESS) {
        session->phase = CHILD_READY;
        return;
    }
    if (!session_is_stateless(session)) {
        message_begin(&line, GREETING_ID, "initialize");
        message_emit_params(&line, json_of(&session->handshake));
        session->phase = CHILD_GREETING;
    } else if (session_is_translated(session)) {
        message_begin(&line, GREETING_ID, "initialize");
        message_emit_handshake(&line, HANDSHAKE_VERSION, TRANSLATED_CAPABILITIES);
        session->phase = CHILD_GREETING;
    } else {
        message_begin(&line, DISCOVERY_ID, "server/discover");
        message_emit_envelope(&line);
        session->phase = CHILD_DISCOVERING;
        timer_start(&session->tick, DISCOVERY_MS);
    }
    message_end(&line);
    child_write(session->child, &line);
    buf_free(&line);
}

static bool offers_stateless(struct span result)
{
    const struct span versions = span_member(result, "supportedVersions");

    for (struct member version = {0}; span_next(versions, &version);) {
        if (span_is(version.value, '"') &&
            strncmp(version.value.at + 1, STATELESS_VERSION, strlen(STATELESS_VERSION)) >= 0)
            return true;
    }
    return false;
}

void session_take_opening(struct session *session, const struct message *response)
{
    const bool greeted = session->phase == CHILD_GREETING && json_is(response->rpc.id, GREETING_ID);
    struct buf line = {0};

    if (session->phase == CHILD_DISCOVERING && json_is(response->rpc.id, DISCOVERY_ID)) {
        session->speaks =
            offers_stateless(response->rpc.result) ? SPEAKS_STATELESS : SPEAKS_HANDSHAKE;
        session->phase = CHILD_FRESH;
        start_tick(session);
    } else if (greeted && response->rpc.result.at == NULL) {
        end_child(session);
        note_failure(session, "refused the handshake");
    } else if (greeted) {
        message_begin(&line, NULL, "notifications/initialized");
        message_end(&line);
        child_write(session->child, &line);
        session->phase = CHILD_READY;
    }
    buf_free(&line);
    session_review(session);
}

static void send_calls(struct session *session)
{
    struct problem problem = {0};

    for (struct stdio_call *call = TAILQ_FIRST(&session->calls), *next; call != NULL; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->sent || (session_is_translated(session) && translation_declines(call)))
            continue;
        if (session->child == NULL && !start_child(session, &problem))
            break;
        if (session->phase == CHILD_FRESH)
            open_child(session);
        if (session->phase != CHILD_READY)
            break;
        (session_is_translated(session) ? translation_send : stdio_call_send)(call);
    }
    if (problem.kind != PROBLEM_NONE)
        fail_calls(session, true, &problem);
}

static bool is_backlogged(const struct request *request)
{
    return request != NULL && request->streamed && request_stream_backlog(request) > BACKLOG_BYTES;
}

void session_pace(struct session *session)
{
    bool backlogged = is_backlogged(session->stream);
    const struct stdio_call *call;

    TAILQ_FOREACH (call, &session->calls, link)
        backlogged |= is_backlogged(call->request);
    if (session->child != NULL)
        child_pause(session->child, backlogged);
}

static void on_step(struct timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct session, step);

    if (awaits_its_handshake(session) && session->call_count == 0) {
        session_close(session, "its handshake failed");
        return;
    }
    send_calls(session);
    from_child_retry_unclaimed(session);
    session_pace(session);
}

void session_review(struct session *session)
{
    step_soon(&session->step);
}

static void on_listener_left(struct request *request)
{
    session_listen(request->owner, NULL);
}

/* Cordon ends a stream that is silent for the tool's timeoutMs. */
static void keep_alive(struct request *request)
{
    static char comment[] = ":\n\n";

    if (request != NULL && request->streamed)
        request_stream_write(request, &(struct buf){.data = comment, .len = sizeof comment - 1});
}

void session_listen(struct session *session, struct request *request)
{
    if (session->stream != NULL)
        request_stream_end(session->stream);
    session->used_at = loop_now();
    if ((session->stream = request) != NULL) {
        stdio_emit_event(session, request, NULL);
        keep_alive(request);
        request_wait(request, on_listener_left, false);
    }
    session_review(session);
}

static void on_tick(struct timer *timer)
{
    struct session *session = CONTAINER_OF(timer, struct session, tick);

    /* Some servers say nothing to a method that they do not know. */
    if (session->phase == CHILD_DISCOVERING) {
        end_child(session);
        session->speaks = SPEAKS_HANDSHAKE;
        session_review(session);
    }
    keep_alive(session->stream);
    for (struct stdio_call *call = TAILQ_FIRST(&session->calls), *next; call != NULL; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->listens)
            keep_alive(call->request);
        else if (call->request == NULL && loop_now() - call->parked_at >= idle_ms())
            stdio_call_cancel(call);
    }
    if (session->call_count == 0 && session->stream == NULL &&
        loop_now() - session->used_at >= idle_ms())
        session_close(session, "it was idle");
    else
        start_tick(session);
}

static bool make_room(struct caller *caller, struct problem *problem)
{
    struct session *session;

    if (caller->session_count < limits.agent_children + SPARE_SESSIONS)
        return true;
    TAILQ_FOREACH (session, &caller->sessions, link) {
        if (session->child == NULL && session->call_count == 0) {
            session_close(session, "it was idle");
            return true;
        }
    }
    return PROBLEM(problem, PROBLEM_TOO_MANY_OPEN,
                   "this agent has too many sessions under way: wait for a call to end");
}

static struct session *make(struct session_key key, const char *id, struct problem *problem)
{
    struct session *session;

    if (!make_room(key.caller, problem))
        return NULL;
    if ((session = malloc(sizeof *session)) == NULL) {
        problem_no_memory(problem);
        return NULL;
    }
    *session = (struct session){key.caller,
                                key.program,
                                &key.caller->back_offs[key.tool],
                                .used_at = loop_now(),
                                .step.fire = on_step,
                                .tick.fire = on_tick};
    snprintf(session->id, sizeof session->id, "%s", id);
    TAILQ_INIT(&session->calls);
    TAILQ_INIT(&session->questions);
    TAILQ_INSERT_TAIL(&key.caller->sessions, session, link);
    key.caller->session_count++;
    start_tick(session);
    return session;
}

static struct session *look_up(struct session_key key, const char *id)
{
    struct session *session;

    TAILQ_FOREACH (session, &key.caller->sessions, link) {
        if (session->program == key.program && strcmp(session->id, id) == 0)
            break;
    }
    return session;
}

struct session *session_find(struct session_key key, const char *id, struct problem *problem)
{
    struct session *session = look_up(key, id);
    struct buf handshake = {0};

    if (session != NULL) {
        TAILQ_REMOVE(&key.caller->sessions, session, link);
        TAILQ_INSERT_TAIL(&key.caller->sessions, session, link);
        session->used_at = loop_now();
    } else if (id[0] != '\0' && !session_id_read(id, &handshake)) {
        problem_set(problem, PROBLEM_SESSION_NOT_FOUND, "the server has no such session");
    } else if ((session = make(key, id, problem)) != NULL) {
        session->handshake = handshake;
        return session;
    }
    buf_free(&handshake);
    return session;
}

/* A client that tries the stateless revision first then gets the child that declined it. */
static void take_declining_child(struct session *session, struct session *stateless)
{
    if (stateless == NULL || stateless->child == NULL || !session_is_translated(stateless) ||
        stateless->phase != CHILD_FRESH)
        return;
    session->child = stateless->child;
    session->started_at = stateless->started_at;
    stateless->child = NULL;
    child_give_to(session->child, session);
}

struct session *session_begin(struct session_key key, const struct message *initialize,
                              struct problem *problem)
{
    struct session *session = NULL;
    char id[SESSION_ID_SIZE];

    if (!span_is(initialize->rpc.params, '{'))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "initialize needs \"params\"");
    else if (!session_id_make(initialize->rpc.params, id))
        problem_no_memory(problem);
    else if ((session = make(key, id, problem)) != NULL)
        take_declining_child(session, look_up(key, ""));
    return session;
}
