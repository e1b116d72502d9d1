/* The API's JSON. Parts: a run's settings, then defence events. A mark before an event makes it a
 * dry run (?), the first agent's own (!), or that agent's new policy (=). */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/base/input.h"
#include "test/fuzz/stage.h"

#include <stdio.h>
#include <string.h>

static char mark;

bool __wrap_request_flag(void)
{
    return mark == '?';
}

/* What is stored of a body must read back as itself. */
static void check_canonical(const struct buf *body)
{
    cJSON *value = input_parse(body, &(struct problem){0}), *again;
    struct buf first = {0}, second = {0};

    if (value == NULL)
        return;
    emit_canonical(&first, NULL, value);
    CHECK((again = input_parse(&first, &(struct problem){0})) != NULL);
    emit_canonical(&second, NULL, again);
    CHECK(same_bytes(&first, second.data, second.len));
    cJSON_Delete(value);
    cJSON_Delete(again);
    buf_free(&first);
    buf_free(&second);
}

static void post(struct run *run, struct buf body)
{
    const int64_t before = run_entry_count(run);
    struct token token = {0};
    struct call *call;

    mark = body.data[0];
    if (mark == '?' || mark == '!' || mark == '=')
        body = (struct buf){.data = body.data + 1, .len = body.len - 1};
    token.role = mark == '!' ? ROLE_AGENT : ROLE_DEFENCE;
    call = stage_call(run, &token, body);
    snprintf(call->path.parameters[1], sizeof call->path.parameters[1], "%s",
             run_agent_name(run, 0));
    (mark == '=' ? put_policy : post_event)(call);
    CHECK(stage_status() != 0);
    CHECK((stage_status() == 201) == (run_entry_count(run) > before));
    CHECK(mark != '?' || stage_status() != 201);
    mark = '\0'; /* Or the next run would be made as a dry run too. */
    stage_end(call);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct call *creation = stage_create(parts[0]);

    check_canonical(&parts[0]);
    if (creation->run == NULL && count > 1) {
        stage_end(creation);
        creation = stage_example();
    }
    for (size_t i = 1; i < count; i++)
        post(creation->run, parts[i]);
    stage_end(creation);
}
