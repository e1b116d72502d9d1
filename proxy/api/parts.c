/* POST /v1/snapshots: a part of a snapshot that is too large for one body. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/run/part.h"
#include "proxy/run/pools.h"

struct upload {
    struct call *call;
    struct part part;
    struct job job;
};

static void stored(struct part *part, bool on_disk)
{
    struct call *call = CONTAINER_OF(part, struct upload, part)->call;

    if (!on_disk)
        problem_set(&call->problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the part could not be written: try again");
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "part", part->name);
    emit_int(&call->answer, "documents", (int64_t)(part->documents.len / DIGEST_BYTES));
    emit_close(&call->answer, '}');
    call_reply(call, 201);
}

static void read_part(struct job *job, struct store *store)
{
    struct upload *upload = CONTAINER_OF(job, struct upload, job);
    struct call *call = upload->call;
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};

    (void)store;
    part_read(&upload->part, in, input_need(in, call_input(call, WORDS("documents")), "documents"));
    call_drop_input(call);
}

static void part_was_read(struct job *job)
{
    struct upload *upload = CONTAINER_OF(job, struct upload, job);

    if (upload->call->problem.kind == PROBLEM_NONE)
        part_store(&upload->part, stored);
    else
        call_fail(upload->call);
}

static void clean_up(struct call *call)
{
    buf_free(&((struct upload *)call->state)->part.documents);
}

void post_snapshot_part(struct call *call)
{
    struct upload *upload = call_keep(call, sizeof *upload, clean_up);

    if (upload == NULL)
        return;
    upload->call = call;
    upload->job = (struct job){.work = read_part, .done = part_was_read};
    pools_submit(POOL_LOADS, &upload->job);
}
