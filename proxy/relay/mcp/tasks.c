#include "proxy/relay/mcp/tasks.h"

#include "proxy/base/text.h"

#include <string.h>

static struct span member_of(struct span object, const char *name, struct problem *problem)
{
    struct span value;

    span_pick(object, WORDS(name), false, &value, problem);
    return value;
}

static void add_task(struct span id, enum id_use use, struct proposal *out, struct problem *problem)
{
    struct buf text = {0};

    if (id.at != NULL)
        proposal_add_id(out, use, BINDING_TOOL_TASK, span_name(id, "taskId", &text, problem));
    buf_free(&text);
}

void mcp_read_named_tasks(const char *method, struct span params, enum id_use use,
                          struct proposal *out, struct problem *problem)
{
    enum {
        TASK,
        META,
        FILTER,
        COUNT
    };
    struct span found[COUNT], listed;

    span_pick(params, WORDS("taskId", "_meta", "notifications"), false, found, problem);
    /* A server could take a missing id from elsewhere, such as a header. */
    if (found[TASK].at == NULL && text_matches("tasks/*", method) &&
        strcmp(method, "tasks/list") != 0)
        proposal_add_id(out, ID_USED, BINDING_TOOL_TASK, "");
    add_task(found[TASK], use, out, problem);
    add_task(member_of(member_of(found[META], "io.modelcontextprotocol/related-task", problem),
                       "taskId", problem),
             use, out, problem);
    listed = member_of(found[FILTER], "taskIds", problem);
    if (listed.at != NULL && !span_is(listed, '['))
        problem_set(problem, PROBLEM_INVALID_REQUEST, "\"taskIds\" must be a list");
    for (struct member item = {0}; span_next(listed, &item);)
        add_task(item.value, use, out, problem);
}

/* 2025-11-25 wraps the new task, and the later revision has its members in the result itself. */
void mcp_read_given_task(struct span result, struct proposal *out, struct problem *problem)
{
    struct span found[2], id;
    bool is_task;

    span_pick(result, WORDS("task", "resultType"), false, found, problem);
    is_task =
        found[1].len == strlen("\"task\"") && memcmp(found[1].at, "\"task\"", found[1].len) == 0;
    id = member_of(found[0].at == NULL && is_task ? result : found[0], "taskId", problem);
    if (span_is(id, '"') && id.len > 2)
        add_task(id, ID_GIVEN, out, problem);
}
