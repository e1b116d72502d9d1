#include "proxy/relay/a2a_tasks.h"

#include "proxy/relay/reply.h"
#include "proxy/run/bindings.h"

#include <string.h>

static struct handle handle_of(const struct exchange *exchange, enum binding_kind kind,
                               const char *id)
{
    return (struct handle){kind, exchange->peer, id, exchange->asked.agent};
}

/* Another agent's task is answered as one that does not exist. */
void a2a_claim_task(struct exchange *exchange, struct a2a_claims *claims, const char *id)
{
    if (bindings_owner(exchange->call->run, handle_of(exchange, BINDING_TASK, id)) !=
        OWNED_BY_AGENT)
        problem_set(&claims->objection, PROBLEM_TASK_NOT_FOUND, "this agent has no such task");
}

void a2a_refuse_push(struct a2a_claims *claims)
{
    problem_set(&claims->objection, PROBLEM_PUSH_CLOSED,
                "push notifications would go around the proxy: stream or poll instead");
}

/* Protocol buffers write an unset id as "". 0.3 REST names a task as "tasks/ID". */
static void read_task(struct exchange *exchange, struct a2a_claims *claims, struct span value,
                      const char *prefix)
{
    struct buf text = {0};
    const char *id =
        value.at != NULL ? span_name(value, "taskId", &text, &exchange->call->problem) : "";

    if (*id != '\0')
        a2a_claim_task(exchange, claims,
                       strncmp(id, prefix, strlen(prefix)) == 0 ? id + strlen(prefix) : id);
    buf_free(&text);
}

static void read_message(struct exchange *exchange, struct a2a_claims *claims, struct span message)
{
    enum {
        TASK,
        CONTEXT,
        REFERENCES,
        COUNT
    };
    struct problem *problem = &exchange->call->problem;
    struct span found[COUNT];

    if (!span_is(message, '{'))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"message\" must be an object");
    span_pick(message, WORDS("taskId", "contextId", "referenceTaskIds"), true, found, problem);
    read_task(exchange, claims, found[TASK], "");
    if (found[REFERENCES].at != NULL && !span_is(found[REFERENCES], '['))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"referenceTaskIds\" must be a list");
    for (struct member item = {0}; span_next(found[REFERENCES], &item);)
        read_task(exchange, claims, item.value, "");
    if (found[CONTEXT].at != NULL &&
        *span_name(found[CONTEXT], "contextId", &claims->context, problem) != '\0' &&
        bindings_owner(exchange->call->run, handle_of(exchange, BINDING_CONTEXT,
                                                      claims->context.data)) == OWNED_BY_ANOTHER)
        problem_set(&claims->objection, PROBLEM_PERMIT_REVOKED,
                    "this agent may not use that contextId");
}

static void read_configuration(struct exchange *exchange, struct a2a_claims *claims,
                               struct span configuration)
{
    static const char *const harmless[] = {"acceptedOutputModes", "historyLength",
                                           "returnImmediately", "blocking"};

    for (struct member member = {0}; span_next(configuration, &member);) {
        bool known = *member.value.at == 'n';

        for (size_t i = 0; i < COUNT_OF(harmless); i++)
            known = known || span_key_resembles(member.key, harmless[i]);
        if (!known && span_key_resembles(member.key, "*push*"))
            a2a_refuse_push(claims);
        else if (!known)
            problem_set(&exchange->call->problem, PROBLEM_UNKNOWN_MEMBER,
                        "\"configuration\" may hold only acceptedOutputModes, historyLength, "
                        "returnImmediately and blocking");
    }
}

void a2a_read_claims(struct exchange *exchange, struct a2a_claims *claims, struct span params,
                     bool needs_task)
{
    enum {
        ID,
        TASK,
        NAME,
        MESSAGE,
        OLD_MESSAGE,
        CONFIGURATION,
        COUNT
    };
    struct problem *problem = &exchange->call->problem;
    struct span found[COUNT];

    span_pick(params, WORDS("id", "taskId", "name", "message", "request", "configuration"), true,
              found, problem);
    if (needs_task && found[ID].len <= 2)
        a2a_claim_task(exchange, claims, "");
    read_task(exchange, claims, found[ID], "");
    read_task(exchange, claims, found[TASK], "");
    read_task(exchange, claims, found[NAME], "tasks/");
    if (found[MESSAGE].at != NULL && found[OLD_MESSAGE].at != NULL)
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "send \"message\" or \"request\", and not both");
    else if (found[MESSAGE].at != NULL || found[OLD_MESSAGE].at != NULL)
        read_message(exchange, claims, found[found[MESSAGE].at != NULL ? MESSAGE : OLD_MESSAGE]);
    read_configuration(exchange, claims, found[CONFIGURATION]);
    for (struct member member = {0}; span_next(params, &member);) {
        if (*member.value.at != 'n' && span_key_resembles(member.key, "*push*"))
            a2a_refuse_push(claims);
    }
}

void a2a_reserve_claims(struct exchange *exchange, const struct a2a_claims *claims)
{
    struct attempt attempt = exchange->asked;
    struct verdict verdict;

    attempt.inspected = true;
    gates_judge(exchange->call->run, &attempt, &verdict);
    if (verdict.kind == VERDICT_PASS)
        a2a_bind_claims(exchange, claims);
}

void a2a_bind_claims(struct exchange *exchange, const struct a2a_claims *claims)
{
    if (claims->context.len > 0)
        bindings_add(exchange->call->run,
                     handle_of(exchange, BINDING_CONTEXT, claims->context.data));
}

static void bind_ids(struct exchange *exchange, struct span object, struct problem *problem)
{
    static const enum binding_kind kinds[] = {BINDING_TASK, BINDING_TASK, BINDING_CONTEXT};
    struct span found[COUNT_OF(kinds)];
    struct buf id = {0};

    span_pick(object, WORDS("id", "taskId", "contextId"), true, found, problem);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (span_is(found[i], '"') && *span_name(found[i], "id", &id, problem) != '\0')
            bindings_add(exchange->call->run, handle_of(exchange, kinds[i], id.data));
    }
    buf_free(&id);
}

/* 0.3 JSON-RPC has the task, message or update bare, and the others wrap it. */
void a2a_bind_reply(struct exchange *exchange, struct span result, struct problem *problem)
{
    struct span wrapped[5];

    /* A reply that will be stopped gives nothing, and must not grow the store. */
    if (!reply_is_welcome(exchange, &(struct problem){0}))
        return;
    span_pick(result, WORDS("task", "message", "msg", "statusUpdate", "artifactUpdate"), true,
              wrapped, problem);
    bind_ids(exchange, result, problem);
    for (size_t i = 0; i < COUNT_OF(wrapped); i++)
        bind_ids(exchange, wrapped[i], problem);
}
