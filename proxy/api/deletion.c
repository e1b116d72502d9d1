/* DELETE R. A sealed run is not loaded, so that a long one goes as quickly as any. An open run
 * goes only if it is damaged, since then it can never be sealed. */
#include "proxy/run/deletion.h"
#include "proxy/alert/alerts.h"
#include "proxy/alert/endpoint.h"
#include "proxy/api/handlers.h"
#include "proxy/base/log.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

enum {
    /* A script may delete a run just after its last event, so alerts get two seconds to go out. */
    ALERT_LOOKS = 40,
    ALERT_LOOK_MS = 50,
};

struct asked_deletion {
    struct call *call;
    struct job job;
    struct run_row row;
    struct run_waiter loading;
    int64_t damaged; /* The key of a run that would not load, or 0. */
    bool has_alerts, drops_alerts;
    int looks;
    struct timer timer;
    struct deletion deletion;
};

static void deleted(struct deletion *deletion, enum deletion_outcome outcome)
{
    const struct asked_deletion *asked = CONTAINER_OF(deletion, struct asked_deletion, deletion);
    struct call *call = asked->call;

    if (outcome == DELETION_DONE && asked->has_alerts) {
        alert_counts.dropped++;
        log_run(LOG_ERROR, asked->row.run_id, "the run's pending alerts were deleted with it");
    }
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

    (void)!(store_find_run(store, asked->call->path.parameters[0], &asked->row, &job->fault) &&
            alerts_wait_in_store(store, asked->row.key, &asked->has_alerts, &job->fault));
}

static void look_again(struct timer *timer)
{
    pools_submit(POOL_QUICK, &CONTAINER_OF(timer, struct asked_deletion, timer)->job);
}

static void await_alerts(struct asked_deletion *asked)
{
    if (asked->looks++ < ALERT_LOOKS) {
        asked->timer.fire = look_again;
        timer_start(&asked->timer, ALERT_LOOK_MS);
        return;
    }
    problem_set(&asked->call->problem, PROBLEM_ALERTS_PENDING,
                "run %s has alerts that an endpoint has yet to take: try again later, or add "
                "?dropAlerts=true to give them up",
                asked->row.run_id);
    call_fail(asked->call);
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
    } else if (asked->has_alerts && !asked->drops_alerts) {
        await_alerts(asked);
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
    asked->drops_alerts = request_flag(call->request, "dropAlerts", &call->problem);
    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
        return;
    }
    asked->deletion.done = deleted;
    asked->job = (struct job){.work = find, .done = found};
    pools_submit(POOL_QUICK, &asked->job);
}
