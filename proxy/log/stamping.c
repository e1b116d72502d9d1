/* It follows the log's `sealed` leaves, and stores how far it has come. That place is kept for each
 * signing key, since a new key makes new checkpoints. The nodes of a store share it: a run's owner
 * does the work, and the others step in only if it is late. */
#include "proxy/log/stamping.h"

#include "journal/export/evidence.h"
#include "journal/log/timestamps.h"
#include "proxy/base/log.h"
#include "proxy/base/signer.h"
#include "proxy/base/text.h"
#include "proxy/log/authority.h"
#include "proxy/log/sequencer.h"
#include "proxy/run/lease.h"
#include "proxy/run/pools.h"
#include "verifier/evidence/leaf.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

enum {
    PAGE_LEAVES = 256,
    PAUSE_MS = 100, /* After each token, to spare the authority when many runs need one. */
    RETRY_MS = 2000,
    OWNER_SECONDS = 30, /* How long after a seal the run is left to its owner. */
};

/* What the workers find in one step. */
struct step {
    char place_name[LOG_ORIGIN_SIZE + KEY_ID_SIZE];
    struct key key;
    bool has_place; /* Its first is stored at once, so that `cordon export` knows to expect tokens.
                     */
    int64_t from, next; /* Indexes of leaves. */
    struct leaf leaf;
    struct run_row row; /* Its key is 0 unless the leaf is that of a sealed run in the store. */
    struct buf token;
};

static struct {
    bool running;
    bool in_step;
    bool has_grown; /* The log, since the step began. */
    bool failing;
    struct listener growth;
    struct timer timer;
    struct job job;
    struct step step;
    struct authority_waiter stamped;
    struct write_queue queue;
    struct waiter stored;
} stamping;

/* A negative delay leaves the next step to the log's growth. */
static void end_step(int64_t delay_ms)
{
    key_free(&stamping.step.key);
    buf_free(&stamping.step.token);
    stamping.in_step = false;
    if (stamping.running && (delay_ms >= 0 || stamping.has_grown))
        timer_start(&stamping.timer, delay_ms >= 0 ? delay_ms : PAUSE_MS);
}

static bool has_failed(const struct fault *fault)
{
    if (fault->kind != FAULT_NONE && stamping.running && !stamping.failing)
        log_line(LOG_WARNING, "cannot timestamp sealed runs yet: %s", fault->detail);
    stamping.failing = fault->kind != FAULT_NONE;
    if (stamping.failing || !stamping.running)
        end_step(RETRY_MS);
    return !stamping.in_step;
}

static struct fact_key progress_key(void)
{
    return (struct fact_key){FACT_TIMESTAMPED_TO, stamping.step.place_name, 0};
}

static void place_stored(struct waiter *waiter, bool committed)
{
    (void)waiter;
    end_step(committed ? PAUSE_MS : RETRY_MS);
}

static void move_on(void)
{
    struct buf value = {0};

    buf_printf(&value, "%" PRId64, stamping.step.next);
    stamping.queue = (struct write_queue){.writer = pools_writer(), .row.key = SHARED_RUN};
    stamping.stored.done = place_stored;
    queue_put(&stamping.queue, progress_key(), &value);
    queue_sync(&stamping.queue, &stamping.stored);
}

static void ask_authority(struct timer *timer);
static void begin_step(struct timer *timer);

/* The same checkpoint is tried again, so that a retry costs no reading of the journal. */
static void stamped(struct authority_waiter *waiter)
{
    const int64_t left = authority_get()->retry_at - loop_now();

    if (!stamping.running) {
        end_step(-1);
    } else if (waiter->problem.kind == PROBLEM_NONE) {
        move_on();
    } else {
        stamping.timer.fire = ask_authority;
        timer_start(&stamping.timer, left > PAUSE_MS ? left : PAUSE_MS);
    }
}

static void ask_authority(struct timer *timer)
{
    timer->fire = begin_step;
    stamping.stamped.done = stamped;
    authority_await(&stamping.stamped);
}

static void find_token(struct job *job, struct store *store)
{
    struct step *step = &stamping.step;
    struct digest *checkpoint = &stamping.stamped.checkpoint;

    (void)!(evidence_digest_checkpoint(store, &step->row, EXPORT_DEFAULT, &step->key, checkpoint,
                                       &job->fault) &&
            timestamp_read(store, checkpoint, &step->token, &job->fault));
}

static void token_sought(struct job *job)
{
    if (job->fault.kind != FAULT_NONE && job->fault.kind != FAULT_UNAVAILABLE) {
        log_run(LOG_WARNING, stamping.step.row.run_id, "gets no timestamp: %s", job->fault.detail);
        move_on();
    } else if (has_failed(&job->fault)) {
        return;
    } else if (stamping.step.token.len > 0) {
        move_on();
    } else {
        ask_authority(&stamping.timer);
    }
}

static bool look_at(void *context, const struct fact *fact, struct fault *fault)
{
    struct step *step = context;

    (void)fault;
    step->next = fact->key.number + 1;
    if (!leaf_read(&step->leaf, fact->value, fact->len))
        step->leaf = (struct leaf){0};
    return step->leaf.event != LEAF_SEALED;
}

static void find_seal(struct job *job, struct store *store)
{
    struct step *step = &stamping.step;
    struct fault *fault = &job->fault;
    struct tree_head head;
    struct buf place = {0};

    if (!tree_read_head(store, &head, fault) || !signer_load(&step->key, store, fault))
        return;
    snprintf(step->place_name, sizeof step->place_name, "%s/%s", head.origin, step->key.id);
    step->has_place = store_read_value(store, SHARED_RUN, progress_key(), &place, fault) &&
                      text_to_count(buf_text(&place), &step->from);
    buf_free(&place);
    step->next = step->from;
    if (fault->kind == FAULT_NONE && step->from < head.size &&
        tree_read_leaves(store, step->from,
                         head.size - step->from > PAGE_LEAVES ? step->from + PAGE_LEAVES
                                                              : head.size,
                         look_at, step, fault) &&
        step->leaf.event == LEAF_SEALED &&
        !store_find_run(store, step->leaf.run_id, &step->row, fault) &&
        fault->kind == FAULT_NOT_FOUND)
        *fault = (struct fault){0};
}

static void seal_sought(struct job *job)
{
    struct step *step = &stamping.step;
    const bool is_there = step->row.key != 0 && step->row.sealed;

    if (has_failed(&job->fault))
        return;
    if (!step->has_place) {
        step->next = 0;
        move_on();
    } else if (is_there && lease_is_foreign(step->row.owner) &&
               imaxabs(time(NULL) - step->leaf.time) < OWNER_SECONDS) {
        end_step((int64_t)5 * PAUSE_MS);
    } else if (is_there) {
        *job = (struct job){.work = find_token, .done = token_sought};
        pools_submit(POOL_EXPORTS, job);
    } else if (step->leaf.event == LEAF_SEALED || step->next - step->from == PAGE_LEAVES) {
        move_on();
    } else {
        end_step(-1);
    }
}

static void begin_step(struct timer *timer)
{
    (void)timer;
    stamping.in_step = true;
    stamping.has_grown = false;
    stamping.step = (struct step){0};
    stamping.job = (struct job){.work = find_seal, .done = seal_sought};
    pools_submit(POOL_LOADS, &stamping.job);
}

static void log_grown(struct listener *listener, const struct change *change)
{
    (void)listener;
    (void)change;
    stamping.has_grown = true;
    if (!stamping.in_step && !stamping.timer.running)
        timer_start(&stamping.timer, 0);
}

void stamping_start(void)
{
    if (authority_get() == NULL)
        return;
    stamping.running = true;
    stamping.timer.fire = begin_step;
    stamping.growth.hear = log_grown;
    sequencer_listen(&stamping.growth);
}

void stamping_stop(void)
{
    stamping.running = false;
    atomic_store(&stamping.job.cancelled, true);
    listener_remove(&stamping.growth);
    timer_stop(&stamping.timer);
    if (stamping.timer.fire == ask_authority)
        end_step(-1);
}
