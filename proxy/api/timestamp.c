/* GET R/checkpoint.tsr. It looks for the token, has the authority give one if there is none, and
 * sends what the store then has. */
#include "journal/export/evidence.h"
#include "journal/log/timestamps.h"
#include "proxy/api/evidence.h"
#include "proxy/api/log_routes.h"
#include "proxy/api/long_job.h"
#include "proxy/api/signing_key.h"
#include "proxy/log/authority.h"

struct stamp {
    struct call *call;
    struct job job;
    struct authority_waiter stamped;
    int64_t entries;
    bool asked; /* The authority has had its turn. */
};

static void find_token(struct job *job, struct store *store)
{
    struct stamp *stamp = CONTAINER_OF(job, struct stamp, job);
    struct digest *checkpoint = &stamp->stamped.checkpoint;
    struct fault *fault = &job->fault;
    struct key key = {0};
    struct run_row row;

    if (stamp->asked ||
        (store_find_run(store, stamp->call->path.parameters[0], &row, fault) &&
         signing_key_load(&key, store, fault) &&
         evidence_digest_checkpoint(store, &row, stamp->entries, &key, checkpoint, fault)))
        (void)!timestamp_read(store, checkpoint, &stamp->call->answer, fault);
    key_free(&key);
}

static void stamped(struct authority_waiter *waiter)
{
    struct stamp *stamp = CONTAINER_OF(waiter, struct stamp, stamped);

    stamp->asked = true;
    stamp->call->problem = waiter->problem;
    if (waiter->problem.kind != PROBLEM_NONE)
        call_fail(stamp->call);
    else
        long_job_submit(stamp->call, &stamp->job);
}

static void looked(struct job *job)
{
    struct stamp *stamp = CONTAINER_OF(job, struct stamp, job);
    struct call *call = stamp->call;

    if (job->fault.kind != FAULT_NONE) {
        problem_of_fault(&call->problem, &job->fault);
        call_fail(call);
    } else if (call->answer.len > 0) {
        request_reply(call->request, 200, "application/timestamp-reply", &call->answer);
    } else if (authority_get() != NULL && !stamp->asked) {
        authority_await(&stamp->stamped);
    } else {
        problem_set(&call->problem, PROBLEM_NOT_FOUND,
                    "this checkpoint has no timestamp: the server gets them only if it is started "
                    "with --timestamp-url");
        call_fail(call);
    }
}

void send_timestamp(struct call *call)
{
    struct stamp *stamp = call_keep(call, sizeof *stamp, NULL);

    if (stamp == NULL)
        return;
    *stamp = (struct stamp){call, {.work = find_token, .done = looked}, .stamped.done = stamped};
    stamp->entries = export_entries(call);
    if (call->problem.kind != PROBLEM_NONE)
        call_fail(call);
    else
        long_job_submit(call, &stamp->job);
}
