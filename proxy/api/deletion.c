/* DELETE R. The run is not loaded, so that a long or a damaged one goes as quickly as any. */
#include "proxy/api/handlers.h"
#include "proxy/base/log.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/purge.h"
#include "proxy/run/registry.h"

struct deletion {
    struct call *call;
    struct job job;
    struct ledger ledger;
    struct waiter waiter;
};

static void deleted(struct waiter *waiter, bool committed)
{
    struct deletion *deletion = CONTAINER_OF(waiter, struct deletion, waiter);
    const struct ledger *ledger = &deletion->ledger;

    if (ledger->conflict) {
        call_repeat(deletion->call);
        return;
    }
    /* Also after a failure, which may have come when the commit was already made. */
    registry_forget(ledger->row.run_id);
    purge_start();
    if (committed)
        log_run(LOG_INFO, ledger->row.run_id, "deleted a run");
    else
        problem_set(&deletion->call->problem, PROBLEM_JOURNAL_UNAVAILABLE,
                    "the deletion could not be written: try again");
    call_reply(deletion->call, 204);
}

static void find(struct job *job, struct store *store)
{
    struct deletion *deletion = CONTAINER_OF(job, struct deletion, job);

    (void)!store_find_run(store, deletion->call->path.parameters[0], &deletion->ledger.row,
                          &job->fault);
}

static void found(struct job *job)
{
    struct deletion *deletion = CONTAINER_OF(job, struct deletion, job);
    struct ledger *ledger = &deletion->ledger;
    struct call *call = deletion->call;

    if (job->fault.kind != FAULT_NONE)
        problem_of_fault(&call->problem, &job->fault);
    else if (!ledger->row.sealed)
        problem_set(&call->problem, PROBLEM_RUN_NOT_SEALED,
                    "run %s is open: seal it, and export it, before you delete it",
                    ledger->row.run_id);
    if (call->problem.status != 0) {
        call_fail(call);
    } else if (lease_is_foreign(ledger->row.owner)) {
        call_repeat(call);
    } else {
        ledger->writer = pools_writer();
        ledger->committed = ledger->row;
        deletion->waiter.done = deleted;
        ledger_write(ledger, &(struct write){.what = WRITE_DELETE_RUN});
        ledger_sync(ledger, &deletion->waiter);
    }
}

void delete_run(struct call *call)
{
    struct deletion *deletion = call_keep(call, sizeof *deletion, NULL);

    if (deletion == NULL)
        return;
    deletion->call = call;
    deletion->job = (struct job){.work = find, .done = found};
    pools_submit(POOL_QUICK, &deletion->job);
}
