/* Answers are not in memory, so a worker finds the old ones by their FACT_ANSWER_AGE. */
#include "proxy/run/answers.h"

#include "proxy/http/server.h"
#include "proxy/run/component.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

#include <stdio.h>
#include <string.h>

enum {
    BATCH = 128
};

struct old_answer {
    int64_t number;
    char name[DIGEST_TEXT_SIZE];
};

struct answers {
    struct run *run;
    int64_t oldest; /* The numbers of the first and the last FACT_ANSWER_AGE. 0 for none. */
    int64_t newest;
    bool expiring;
    struct waiter waiter;
    struct job job; /* The rest is the worker's, while the job is under way. */
    int64_t key;
    int64_t until;
    int64_t first_kept;
    struct buf found; /* Of struct old_answer. */
};

/* An answer's number is its time in microseconds, so that two need never share one. */
static int64_t last_expired(void)
{
    return (journal_clock_ms() - (int64_t)ANSWER_SECONDS * 1000) * 1000;
}

void answers_save(struct run *run, const char *name, struct buf *answer)
{
    struct answers *answers = run->answers;
    const int64_t now = journal_clock_ms() * 1000;

    answers->newest = now > answers->newest ? now : answers->newest + 1;
    if (answers->oldest == 0)
        answers->oldest = answers->newest;
    queue_write(
        run_queue(run),
        &(struct write){WRITE_FACT,
                        .fact = {{FACT_ANSWER_AGE, NULL, answers->newest}, name, strlen(name)}});
    queue_put(run_queue(run), (struct fact_key){FACT_ANSWER, name, 0}, answer);
}

static bool note_answer(void *context, const struct fact *fact, struct fault *fault)
{
    struct answers *answers = context;
    struct old_answer old = {.number = fact->key.number};

    if (old.number > answers->until || answers->found.len == BATCH * sizeof old) {
        answers->first_kept = old.number;
        return false;
    }
    snprintf(old.name, sizeof old.name, "%s", fact->value);
    buf_add(&answers->found, &old, sizeof old);
    return !answers->found.failed || FAULT_NO_MEMORY(fault);
}

static void find_old(struct job *job, struct store *store)
{
    struct answers *answers = CONTAINER_OF(job, struct answers, job);

    answers->first_kept = 0;
    (void)!store_read_facts_from(store, answers->key, (struct fact_key){FACT_ANSWER_AGE, "", 0},
                                 note_answer, answers, &job->fault);
}

static void sweep(struct run *run);

static void erased(struct waiter *waiter, bool committed)
{
    struct answers *answers = CONTAINER_OF(waiter, struct answers, waiter);

    answers->expiring = false;
    if (committed && answers->job.fault.kind == FAULT_NONE)
        sweep(answers->run);
    registry_release(answers->run);
}

static void erase_found(struct job *job)
{
    struct answers *answers = CONTAINER_OF(job, struct answers, job);
    const struct old_answer *found = (const struct old_answer *)answers->found.data;
    struct write_queue *queue = run_queue(answers->run);

    if (job->fault.kind == FAULT_NONE && !queue->row.sealed) {
        for (size_t i = 0; i < answers->found.len / sizeof *found; i++) {
            queue_erase(queue, (struct fact_key){FACT_ANSWER, found[i].name, 0});
            queue_erase(queue, (struct fact_key){FACT_ANSWER_AGE, NULL, found[i].number});
        }
        /* The worker may have missed an answer that was saved meanwhile. */
        answers->oldest = answers->first_kept > 0            ? answers->first_kept
                          : answers->newest > answers->until ? answers->newest
                                                             : 0;
    }
    buf_free(&answers->found);
    answers->waiter.done = erased;
    queue_sync(queue, &answers->waiter);
}

static void sweep(struct run *run)
{
    struct answers *answers = run->answers;

    if (answers->oldest == 0 || answers->expiring || answers->oldest > last_expired() ||
        run_row(run)->sealed || run_is_broken(run) || server_is_stopping())
        return;
    answers->expiring = true;
    answers->key = run_row(run)->key;
    answers->until = last_expired();
    answers->job = (struct job){.work = find_old, .done = erase_found};
    registry_hold(run);
    pools_submit(POOL_QUICK, &answers->job);
}

static bool load(struct run *run, struct store *store, struct fault *fault)
{
    struct answers *answers = run->answers;
    const bool ok =
        run_takes_over(run) ||
        store_read_facts_from(store, run_row(run)->key, (struct fact_key){FACT_ANSWER_AGE, "", 0},
                              note_answer, answers, fault);

    answers->run = run;
    answers->oldest = answers->first_kept;
    return ok;
}

static void free_state(struct run *run)
{
    buf_free(&run->answers->found);
}

const struct component answers_component = {
    .size = sizeof(struct answers),
    .load = load,
    .sweep = sweep,
    .free = free_state,
};
