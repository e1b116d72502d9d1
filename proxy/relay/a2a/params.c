#include "proxy/relay/a2a/params.h"

#include <string.h>

void a2a_object_to_push(struct proposal *out)
{
    proposal_object(out, PROBLEM_PUSH_CLOSED,
                    "push notifications would go around the proxy: stream or poll instead");
}

/* Protocol buffers write an unset id as "". 0.3 REST names a task as "tasks/ID". */
static void read_id(struct span value, enum id_use use, enum binding_kind kind, const char *prefix,
                    struct proposal *out, struct problem *problem)
{
    const char *what = kind == BINDING_CONTEXT ? "contextId" : "taskId";
    struct buf text = {0};
    const char *id = value.at != NULL ? span_name(value, what, &text, problem) : "";

    if (*id != '\0')
        proposal_add_id(out, use, kind,
                        strncmp(id, prefix, strlen(prefix)) == 0 ? id + strlen(prefix) : id);
    buf_free(&text);
}

static void read_message(struct span message, struct proposal *out, struct problem *problem)
{
    enum {
        TASK,
        CONTEXT,
        REFERENCES,
        COUNT
    };
    struct span found[COUNT];

    if (!span_is(message, '{'))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"message\" must be an object");
    span_pick(message, WORDS("taskId", "contextId", "referenceTaskIds"), true, found, problem);
    read_id(found[TASK], ID_USED, BINDING_TASK, "", out, problem);
    if (found[REFERENCES].at != NULL && !span_is(found[REFERENCES], '['))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"referenceTaskIds\" must be a list");
    for (struct member item = {0}; span_next(found[REFERENCES], &item);)
        read_id(item.value, ID_USED, BINDING_TASK, "", out, problem);
    read_id(found[CONTEXT], ID_TAKEN, BINDING_CONTEXT, "", out, problem);
}

/* Each version has its own name for a webhook. A server ignores a member that it does not know. */
static void look_for_push(struct span object, struct proposal *out)
{
    for (struct member member = {0}; span_is(object, '{') && span_next(object, &member);) {
        if (*member.value.at != 'n' && span_key_resembles(member.key, "*pushNotification*"))
            a2a_object_to_push(out);
    }
}

void a2a_read_params(struct span params, bool needs_task, struct proposal *out,
                     struct problem *problem)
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
    struct span found[COUNT];

    span_pick(params, WORDS("id", "taskId", "name", "message", "request", "configuration"), true,
              found, problem);
    if (needs_task && found[ID].len <= 2)
        proposal_add_id(out, ID_USED, BINDING_TASK, "");
    read_id(found[ID], ID_USED, BINDING_TASK, "", out, problem);
    read_id(found[TASK], ID_USED, BINDING_TASK, "", out, problem);
    read_id(found[NAME], ID_USED, BINDING_TASK, "tasks/", out, problem);
    if (found[MESSAGE].at != NULL && found[OLD_MESSAGE].at != NULL)
        problem_set(problem, PROBLEM_INVALID_REQUEST,
                    "send \"message\" or \"request\", and not both");
    else if (found[MESSAGE].at != NULL || found[OLD_MESSAGE].at != NULL)
        read_message(found[found[MESSAGE].at != NULL ? MESSAGE : OLD_MESSAGE], out, problem);
    /* Some decoders fill an object from a list, by position. */
    if (span_is(found[CONFIGURATION], '[') && span_next(found[CONFIGURATION], &(struct member){0}))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"configuration\" must be an object");
    look_for_push(found[CONFIGURATION], out);
    look_for_push(params, out);
}

static void read_given_ids(struct span object, struct proposal *out, struct problem *problem)
{
    static const enum binding_kind kinds[] = {BINDING_TASK, BINDING_TASK, BINDING_CONTEXT};
    struct span found[COUNT_OF(kinds)];

    span_pick(object, WORDS("id", "taskId", "contextId"), true, found, problem);
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (span_is(found[i], '"'))
            read_id(found[i], ID_GIVEN, kinds[i], "", out, problem);
    }
}

/* 0.3 JSON-RPC has the task, message or update bare, and the others wrap it. */
void a2a_read_result(struct span result, struct proposal *out, struct problem *problem)
{
    struct span wrapped[5];

    span_pick(result, WORDS("task", "message", "msg", "statusUpdate", "artifactUpdate"), true,
              wrapped, problem);
    read_given_ids(result, out, problem);
    for (size_t i = 0; i < COUNT_OF(wrapped); i++)
        read_given_ids(wrapped[i], out, problem);
}
