/* GET R/checkpoint.tlog-proof. It looks for the leaf, has the sequencer add one if there is none,
 * waits for the witnesses, and then proves it. */
#include "journal/log/run_proof.h"
#include "journal/export/export.h"
#include "proxy/api/evidence.h"
#include "proxy/api/log_routes.h"
#include "proxy/api/long_job.h"
#include "proxy/api/signing_key.h"
#include "proxy/http/loop.h"
#include "proxy/log/sequencer.h"
#include "proxy/log/witnesses.h"

#include <inttypes.h>

enum {
    /* Leaves stay for good, so requests may add only so many at once, and then one in each gap. */
    ASKED_BURST = 100,
    ASKED_GAP_MS = 100,
};

struct proving {
    struct call *call;
    struct job job;
    struct sequencer_waiter sequenced;
    struct witnesses_waiter witnessed;
    struct run_row row;
    int64_t entries;
    struct run_leaf leaf;
    bool asked; /* The sequencer has had its turn. */
};

static void fail(struct proving *proving, const struct fault *fault)
{
    problem_of_fault(&proving->call->problem, fault);
    call_fail(proving->call);
}

static void write_proof(struct job *job, struct store *store)
{
    struct proving *proving = CONTAINER_OF(job, struct proving, job);
    struct key key = {0};

    (void)!(signing_key_load(&key, store, &job->fault) &&
            run_proof_write(store, &proving->leaf, proving->witnessed.agreed, &key,
                            &proving->call->answer, &job->fault));
    key_free(&key);
}

static void send_proof(struct job *job)
{
    struct proving *proving = CONTAINER_OF(job, struct proving, job);

    if (job->fault.kind != FAULT_NONE)
        fail(proving, &job->fault);
    else
        request_reply(proving->call->request, 200, TEXT_MEDIA_TYPE, &proving->call->answer);
}

static void witnessed(struct witnesses_waiter *waiter)
{
    struct proving *proving = CONTAINER_OF(waiter, struct proving, witnessed);

    proving->job = (struct job){.work = write_proof, .done = send_proof};
    long_job_submit(proving->call, &proving->job);
}

/* The second look is at the run and the size that the first one found. */
static void find_leaf(struct job *job, struct store *store)
{
    struct proving *proving = CONTAINER_OF(job, struct proving, job);
    struct run_row *row = &proving->row;
    const int64_t first_key = row->key;

    if (!store_find_run(store,
                        proving->asked ? proving->sequenced.wanted.run_id
                                       : proving->call->path.parameters[0],
                        row, &job->fault))
        return;
    /* The token is not good for a later run of the same id, whose salt the proof would give. */
    if (proving->asked && row->key != first_key) {
        fault_set(&job->fault, FAULT_NOT_FOUND, "run %s has been deleted", row->run_id);
        return;
    }
    if (proving->entries == EXPORT_DEFAULT)
        proving->entries = row->entries;
    if (proving->entries < 1 || proving->entries > row->entries)
        fault_set(&job->fault, FAULT_BAD_RANGE, "entries must be from 1 to %" PRId64, row->entries);
    else if (run_leaf_find(store, row, proving->entries, &proving->leaf, &job->fault) &&
             proving->asked && proving->leaf.index == NO_LEAF && !proving->leaf.belies)
        /* The sequencer passes over a damaged run, and this says why. */
        (void)!run_point_read(store, row, proving->entries, &(struct run_point){0}, &job->fault);
}

static bool may_add_leaf(struct problem *problem)
{
    static int64_t paid_until;

    if (paid_until < loop_now())
        paid_until = loop_now();
    if (paid_until - loop_now() >= (int64_t)ASKED_BURST * ASKED_GAP_MS)
        return PROBLEM(problem, PROBLEM_THROTTLED,
                       "too many proofs have needed a new leaf in the log: try again in a second");
    paid_until += ASKED_GAP_MS;
    return true;
}

static void sequenced(struct sequencer_waiter *waiter, const struct fault *fault)
{
    struct proving *proving = CONTAINER_OF(waiter, struct proving, sequenced);

    proving->asked = true;
    if (fault->kind != FAULT_NONE)
        fail(proving, fault);
    else
        long_job_submit(proving->call, &proving->job);
}

static void ask_for_leaf(struct proving *proving)
{
    const struct run_row *row = &proving->row;

    if (!(row->sealed && proving->entries == row->entries) &&
        !may_add_leaf(&proving->call->problem)) {
        call_fail(proving->call);
        return;
    }
    proving->sequenced = (struct sequencer_waiter){sequenced, .wanted.entries = proving->entries};
    memcpy(proving->sequenced.wanted.run_id, row->run_id, sizeof row->run_id);
    sequencer_await(&proving->sequenced);
}

static void looked(struct job *job)
{
    struct proving *proving = CONTAINER_OF(job, struct proving, job);

    if (job->fault.kind != FAULT_NONE) {
        fail(proving, &job->fault);
    } else if (proving->leaf.index != NO_LEAF) {
        proving->witnessed = (struct witnesses_waiter){witnessed, .size = proving->leaf.index + 1};
        witnesses_await(&proving->witnessed);
    } else if (!proving->asked) {
        ask_for_leaf(proving);
    } else {
        fault_set(&job->fault, proving->leaf.belies ? FAULT_DAMAGED : FAULT_UNAVAILABLE,
                  proving->leaf.belies
                      ? "the stored journal of run %s is not the one that the log has a leaf for"
                      : "run %s changed while its leaf was being added: try again",
                  proving->row.run_id);
        fail(proving, &job->fault);
    }
}

void send_run_proof(struct call *call)
{
    struct proving *proving = call_keep(call, sizeof *proving, NULL);

    if (proving == NULL)
        return;
    proving->call = call;
    proving->job = (struct job){.work = find_leaf, .done = looked};
    proving->entries = export_entries(call);
    if (call->problem.kind != PROBLEM_NONE)
        call_fail(call);
    else
        long_job_submit(call, &proving->job);
}
