/* DELETE R. A sealed run is not loaded, so that a long one goes as quickly as any. An open run
 * goes only if it is damaged, since then it can never be sealed. */
#include "proxy/run/deletion.h"
#include "proxy/api/handlers.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

struct asked_deletion {
    struct call *call;
    struct job job;
    struct run_row row;
    struct run_waiter loading;
    int64_t damaged; /* The key of a run that would not load, or 0. */
    struct deletion deletion;
};

static void deleted(struct deletion *deletion, enum deletion_outcome outcome)
{
    struct call *call = CONTAINER_OF(deletion, struct asked_deletion, deletion)->call;

    if (outcome == DELETION_FAILED)
        problem_set(&call->problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the deletion could not be written: try again");
    if (outcome == DELETION_OUTDATED)
        call_repeat(call);
    else
        call_reply(call, 204);
}

static void find(struct job *job, struct store *store)
{
    struct asked_deletion *asked = CONTAINER_OF(job, struct asked_deletion, job);

    (void)!store_find_run(store, asked->call->path.parameters[0], &asked->row, &job->fault);
}

static void loaded(struct run_waiter *waiter, struct run *run, const struct fault *fault)
{
    struct asked_deletion *asked = CONTAINER_OF(waiter, struct asked_deletion, loading);
    struct call *call = asked->call;

    if (run != NULL) {
        problem_set(&call->problem, PROBLEM_RUN_NOT_SEALED,
                    "run %s is open: seal it, and export it, before you delete it", run_id(run));
        call_fail(call);
    } else if (fault->kind == FAULT_DAMAGED) {
        asked->damaged = asked->row.key;
        pools_submit(POOL_QUICK, &asked->job); /* The attempt may have changed its epoch. */
    } else if (fault->kind == FAULT_ELSEWHERE) {
        call_repeat(call);
    } else {
        problem_of_fault(&call->problem, fault);
        call_fail(call);
    }
}

static void found(struct job *job)
{
    struct asked_deletion *asked = CONTAINER_OF(job, struct asked_deletion, job);
    struct call *call = asked->call;

    if (job->fault.kind != FAULT_NONE) {
        problem_of_fault(&call->problem, &job->fault);
        call_fail(call);
    } else if (lease_is_foreign(asked->row.owner)) {
        call_repeat(call);
    } else if (!asked->row.sealed && asked->row.key != asked->damaged) {
        asked->loading.done = loaded;
        registry_load(&asked->row, &asked->loading);
    } else {
        deletion_start(&asked->deletion, &asked->row);
    }
}

void delete_run(struct call *call)
{
    struct asked_deletion *asked = call_keep(call, sizeof *asked, NULL);

    if (asked == NULL)
        return;
    asked->call = call;
    asked->deletion.done = deleted;
    asked->job = (struct job){.work = find, .done = found};
    pools_submit(POOL_QUICK, &asked->job);
}
