#include "proxy/log/witnesses.h"

#include "journal/log/cosignatures.h"
#include "proxy/base/log.h"
#include "proxy/base/signer.h"
#include "proxy/log/sequencer.h"
#include "proxy/run/pools.h"
#include "verifier/base/emit.h"

enum {
    MOST_WITNESSES = 16,
    PAUSE_MS = 1000,     /* From the start of one round to the start of the next. */
    SHORT_PAUSE_MS = 50, /* The same while somebody waits. */
    WAIT_MS = 2 * NOTARY_PATIENCE_MS + 500,
};

/* A bit for each witness, by its index. */
typedef uint32_t witness_set;

/* What a worker reads at the start of a round. */
struct survey {
    int64_t size; /* It is given the round's size, or 0 for all of the log. */
    int64_t log_size;
    struct buf note;
    witness_set have_cosigned;
    /* It is given a size, and finds a greater one that other nodes may have had cosigned. */
    int64_t best_size;
    witness_set have_cosigned_best;
};

static struct {
    struct log_witness witnesses[MOST_WITNESSES];
    size_t count;
    bool running;
    struct listener growth;
    struct timer timer;
    int64_t began_at;
    bool is_outdated; /* The log may have changed since the last round. */
    int64_t agreed;   /* The greatest size that all but the failing are known to have cosigned. */
    int64_t overtaken_at; /* The size that another node has brought a witness to, or 0. */
    witness_set failing;
    LIST_HEAD(, witnesses_waiter) waiters;

    /* The round. */
    bool in_round;
    bool is_demanded; /* Somebody was waiting when it began. */
    witness_set awaited;
    struct job job;
    struct survey survey;
    int64_t size;
} all;

static witness_set only(size_t index)
{
    return (witness_set)1 << index;
}

static bool is_all_but_the_failing(witness_set set)
{
    return (set | all.failing) == only(all.count) - 1;
}

/* A witness that has failed quickly may be well again, so it gets another try for each waiter. */
static bool is_served(const struct witnesses_waiter *waiter)
{
    bool is_worth_a_try = false;

    for (size_t i = 0; i < all.count; i++) {
        const struct log_witness *witness = &all.witnesses[i];

        is_worth_a_try |= witness->notary.state == NOTARY_FAILING && !witness->notary.stalled;
    }
    return !all.running || ((waiter->size <= all.agreed || is_all_but_the_failing(0)) &&
                            (!is_worth_a_try || (waiter->has_round && !all.in_round)));
}

static void release_served(void)
{
    struct witnesses_waiter *waiter;

    LIST_FOREACH (waiter, &all.waiters, link) {
        if (is_served(waiter))
            timer_start(&waiter->timer, 0);
    }
}

static void schedule(void)
{
    const int64_t soon = all.began_at + SHORT_PAUSE_MS;
    int64_t due = INT64_MAX;
    struct witnesses_waiter *waiter;

    if (!all.running || all.in_round)
        return;
    for (size_t i = 0; i < all.count; i++) {
        const struct log_witness *witness = &all.witnesses[i];
        int64_t own = INT64_MAX;

        if (witness->notary.state == NOTARY_FAILING && (all.size > 0 || all.is_outdated))
            own = witness->notary.retry_at > soon ? witness->notary.retry_at : soon;
        else if (all.is_outdated || witness->cosigned < all.size)
            own = all.began_at + PAUSE_MS;
        if (!witness->notary.busy && own < due)
            due = own;
    }
    LIST_FOREACH (waiter, &all.waiters, link) {
        if (!is_served(waiter))
            due = soon;
    }
    if (due == INT64_MAX)
        timer_stop(&all.timer);
    else
        timer_start(&all.timer, due > loop_now() ? due - loop_now() : 0);
}

static void agree_on(int64_t size, witness_set have_cosigned)
{
    if (is_all_but_the_failing(have_cosigned) && size > all.agreed)
        all.agreed = size;
}

static void end_round_if_done(void)
{
    if (all.in_round && all.awaited == 0) {
        all.in_round = false;
        agree_on(all.survey.size, all.survey.have_cosigned);
    }
    release_served();
    schedule();
}

static void note_cosigned(struct log_witness *witness, int64_t size)
{
    if (witness->cosigned >= size)
        return;
    witness->cosigned = size;
    witness->conflicts = 0;
    if (witness->size < size)
        witness->size = size;
}

static void witness_finished(struct notary *notary, bool has_stored)
{
    struct log_witness *witness = CONTAINER_OF(notary, struct log_witness, notary);
    const witness_set own = only((size_t)(witness - all.witnesses));
    const bool was_awaited = (all.awaited & own) != 0;

    if (has_stored)
        note_cosigned(witness, witness->asked);
    if (has_stored && was_awaited)
        all.survey.have_cosigned |= own;
    if (has_stored && (all.failing & own) != 0) /* What was agreed without it no longer counts. */
        all.agreed = 0;
    if (witness->is_overtaken && witness->size > all.size && witness->size > all.overtaken_at)
        all.overtaken_at = witness->size;
    all.is_outdated |= witness->is_overtaken;
    all.failing = notary->state == NOTARY_FAILING ? all.failing | own : all.failing & ~own;
    all.awaited &= ~own;
    if (was_awaited || !all.in_round)
        end_round_if_done();
}

static bool read_cosigners(struct store *store, int64_t size, witness_set *out, struct fault *fault)
{
    struct buf line = {0};
    bool ok = true;

    *out = 0;
    for (size_t i = 0; ok && i < all.count; i++) {
        ok = store_read_value(store, SHARED_RUN, cosignature_key(all.witnesses[i].vkey.data, size),
                              &line, fault);
        *out |= line.len > 0 ? only(i) : 0;
        buf_free(&line);
    }
    return ok;
}

static void take_survey(struct job *job, struct store *store)
{
    struct survey *survey = &all.survey;
    struct fault *fault = &job->fault;
    struct tree_head head;
    struct key key = {0};

    if (!tree_read_head(store, &head, fault))
        return;
    survey->log_size = head.size;
    if (survey->size == 0 || survey->size > head.size)
        survey->size = head.size;
    if (survey->best_size > head.size)
        survey->best_size = head.size;
    (void)!(head.size > 0 && tree_rewind(store, &head, survey->size, fault) &&
            signer_load(&key, store, fault) &&
            tree_write_checkpoint(&head, &key, &survey->note, fault) &&
            read_cosigners(store, survey->size, &survey->have_cosigned, fault) &&
            cosignatures_best_size(store, survey->best_size, survey->log_size, &survey->best_size,
                                   fault) &&
            read_cosigners(store, survey->best_size, &survey->have_cosigned_best, fault));
    key_free(&key);
}

/* What the store has spares a request, but only an answer shows that a witness is well. */
static void join_round(size_t index)
{
    struct log_witness *witness = &all.witnesses[index];
    const struct notary *notary = &witness->notary;
    const struct survey *survey = &all.survey;
    const bool has_cosigned = (survey->have_cosigned & only(index)) != 0;

    if (witness->cosigned > survey->log_size) /* The database has been restored. */
        witness->cosigned = 0;
    if (has_cosigned)
        note_cosigned(witness, survey->size);
    if ((survey->have_cosigned_best & only(index)) != 0)
        note_cosigned(witness, survey->best_size);
    if ((notary->state == NOTARY_OK && has_cosigned) ||
        (loop_now() < notary->retry_at && (notary->stalled || !all.is_demanded)))
        return;
    all.awaited |= notary->stalled ? 0 : only(index);
    witness_ask(witness, survey->size, &survey->note);
}

static void ask_all(struct job *job)
{
    const struct survey *survey = &all.survey;
    const bool is_read = job->fault.kind == FAULT_NONE;

    if (is_read) {
        all.size = survey->size;
        all.is_outdated |= survey->size < survey->log_size;
        if (all.agreed > survey->log_size)
            all.agreed = 0;
        agree_on(survey->best_size, survey->have_cosigned_best);
    } else {
        all.survey.size = 0;
        all.is_outdated = true;
        log_line(LOG_ERROR, "cannot sign the log for its witnesses: %s", job->fault.detail);
    }
    for (size_t i = 0; all.running && i < all.count; i++) {
        struct notary *notary = &all.witnesses[i].notary;

        if (!notary->busy && !is_read)
            notary_fail(notary, "the log or the signing key cannot be read: see the proxy's log");
        else if (!notary->busy && survey->size > 0)
            join_round(i);
    }
    buf_free(&all.survey.note);
    end_round_if_done();
}

static void begin_round(struct timer *timer)
{
    struct witnesses_waiter *waiter;

    (void)timer;
    LIST_FOREACH (waiter, &all.waiters, link)
        waiter->has_round = true;
    all.in_round = true;
    all.is_demanded = !LIST_EMPTY(&all.waiters);
    all.is_outdated = false;
    all.began_at = loop_now();
    all.survey = (struct survey){.size = all.overtaken_at, .best_size = all.agreed + 1};
    all.overtaken_at = 0;
    all.job = (struct job){.work = take_survey, .done = ask_all};
    pools_submit(POOL_QUICK, &all.job);
}

static void log_changed(struct listener *listener, const struct change *change)
{
    (void)listener;
    (void)change;
    all.is_outdated = true;
    schedule();
}

const char *witnesses_add(const char *url, const char *vkey)
{
    struct log_witness *witness = &all.witnesses[all.count];
    const char *wrong;

    if (all.count == MOST_WITNESSES)
        return "there may be 16 witnesses at most";
    if ((wrong = witness_init(witness, url, vkey)) != NULL)
        return wrong;
    for (size_t i = 0; i < all.count; i++) {
        if (strcmp(all.witnesses[i].key.name, witness->key.name) == 0)
            return "each witness needs a name of its own";
    }
    witness->notary.finished = witness_finished;
    all.count++;
    return NULL;
}

void witnesses_start(void)
{
    if (all.count == 0)
        return;
    all.running = true;
    all.timer.fire = begin_round;
    all.growth.hear = log_changed;
    sequencer_listen(&all.growth);
    timer_start(&all.timer, 0);
}

void witnesses_stop(void)
{
    all.running = false;
    timer_stop(&all.timer);
    listener_remove(&all.growth);
    for (size_t i = 0; i < all.count; i++)
        notary_stop(&all.witnesses[i].notary);
    release_served();
}

static void end_wait(struct timer *timer)
{
    struct witnesses_waiter *waiter = CONTAINER_OF(timer, struct witnesses_waiter, timer);

    LIST_REMOVE(waiter, link);
    waiter->agreed = all.agreed >= waiter->size ? all.agreed : 0;
    waiter->done(waiter);
}

void witnesses_await(struct witnesses_waiter *waiter)
{
    waiter->has_round = false;
    waiter->timer = (struct timer){.fire = end_wait};
    LIST_INSERT_HEAD(&all.waiters, waiter, link);
    timer_start(&waiter->timer, is_served(waiter) ? 0 : WAIT_MS);
    schedule();
}

const struct log_witness *witnesses_get(size_t index)
{
    return index < all.count ? &all.witnesses[index] : NULL;
}

void witnesses_emit(struct buf *out)
{
    emit_open(out, "witnesses", '[');
    for (size_t i = 0; i < all.count; i++) {
        const struct log_witness *witness = &all.witnesses[i];

        emit_open(out, NULL, '{');
        emit_string(out, "name", witness->key.name);
        emit_string(out, "vkey", witness->vkey.data);
        emit_int(out, "cosigned", witness->cosigned);
        notary_emit(&witness->notary, out);
        emit_close(out, '}');
    }
    emit_close(out, ']');
}
