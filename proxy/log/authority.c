#include "proxy/log/authority.h"

#include "journal/log/timestamps.h"
#include "proxy/log/rfc3161.h"
#include "proxy/run/pools.h"
#include "verifier/base/emit.h"

#include <sys/random.h>

enum {
    PAUSE_MS = 50, /* From one request to the next. */
    WAIT_MS = NOTARY_PATIENCE_MS + 1000,
};

static struct {
    struct notary notary;
    struct timer timer;
    int64_t asked_at;
    TAILQ_HEAD(, authority_waiter) waiters;

    /* The request under way. */
    struct digest checkpoint;
    uint64_t nonce;
    struct job job;
    const char *wrong;
} authority = {.waiters = TAILQ_HEAD_INITIALIZER(authority.waiters)};

static void leave_queue(struct authority_waiter *waiter)
{
    if (waiter->is_queued)
        TAILQ_REMOVE(&authority.waiters, waiter, link);
    waiter->is_queued = false;
}

static void release(struct authority_waiter *waiter)
{
    leave_queue(waiter);
    timer_start(&waiter->timer, 0);
}

static void turn_away(struct authority_waiter *waiter)
{
    const struct notary *notary = &authority.notary;

    if (notary->stopped)
        problem_set(&waiter->problem, PROBLEM_SHUTTING_DOWN,
                    "the proxy is stopping: try again shortly");
    else
        problem_set(&waiter->problem, PROBLEM_UPSTREAM_FAILED, "%s failed: %s", notary->title,
                    notary->error);
    release(waiter);
}

static void end_wait(struct timer *timer)
{
    struct authority_waiter *waiter = CONTAINER_OF(timer, struct authority_waiter, timer);

    if (waiter->is_queued)
        problem_set(&waiter->problem, PROBLEM_UPSTREAM_TIMEOUT,
                    "the timestamp authority is busy with other checkpoints: try again shortly");
    leave_queue(waiter);
    waiter->done(waiter);
}

static void schedule(void)
{
    const int64_t left = authority.asked_at + PAUSE_MS - loop_now();

    if (!authority.notary.busy && !TAILQ_EMPTY(&authority.waiters))
        timer_start(&authority.timer, left > 0 ? left : 0);
}

static void ask_for_first(struct timer *timer)
{
    struct notary *notary = &authority.notary;

    (void)timer;
    if (TAILQ_EMPTY(&authority.waiters))
        return;
    notary->busy = true;
    authority.asked_at = loop_now();
    authority.checkpoint = TAILQ_FIRST(&authority.waiters)->checkpoint;
    if (getrandom(&authority.nonce, sizeof authority.nonce, 0) == sizeof authority.nonce &&
        rfc3161_write_query(&notary->request, &authority.checkpoint, authority.nonce))
        notary_send(notary);
    else
        notary_fail(notary, NO_MEMORY_DETAIL);
}

static void check_answer(struct job *job, struct store *store)
{
    (void)job;
    (void)store;
    authority.wrong =
        rfc3161_check_answer(&authority.notary.fetch.body, &authority.checkpoint, authority.nonce);
}

static void store_token(struct job *job)
{
    struct notary *notary = &authority.notary;
    char name[DIGEST_TEXT_SIZE];

    (void)job;
    if (authority.wrong != NULL)
        notary_fail(notary, "%s", authority.wrong);
    else
        notary_store(notary, &(struct fact){timestamp_key(&authority.checkpoint, name),
                                            notary->fetch.body.data, notary->fetch.body.len});
}

static void answered(struct notary *notary)
{
    if (notary->fetch.status != 200) {
        notary_fail(notary, "it answered %u", notary->fetch.status);
        return;
    }
    authority.job = (struct job){.work = check_answer, .done = store_token};
    pools_submit(POOL_BODIES, &authority.job);
}

/* A failure ends every wait, since each would most likely meet the same. */
static void finished(struct notary *notary, bool has_stored)
{
    struct authority_waiter *waiter = TAILQ_FIRST(&authority.waiters), *next;

    (void)notary;
    for (; waiter != NULL; waiter = next) {
        next = TAILQ_NEXT(waiter, link);
        if (!has_stored)
            turn_away(waiter);
        else if (digest_equal(&waiter->checkpoint, &authority.checkpoint))
            release(waiter);
    }
    schedule();
}

void authority_start(const char *url)
{
    authority.notary = (struct notary){.title = "the timestamp authority",
                                       .media_type = "application/timestamp-query",
                                       .answered = answered,
                                       .finished = finished};
    authority.timer.fire = ask_for_first;
    if (url != NULL)
        buf_add_text(&authority.notary.url, url);
}

void authority_stop(void)
{
    timer_stop(&authority.timer);
    notary_stop(&authority.notary);
    finished(&authority.notary, false);
}

const struct notary *authority_get(void)
{
    return authority.notary.url.len > 0 || authority.notary.url.failed ? &authority.notary : NULL;
}

void authority_await(struct authority_waiter *waiter)
{
    const struct notary *notary = &authority.notary;

    waiter->problem = (struct problem){0};
    waiter->timer = (struct timer){.fire = end_wait};
    waiter->is_queued = true;
    TAILQ_INSERT_TAIL(&authority.waiters, waiter, link);
    timer_start(&waiter->timer, WAIT_MS);
    if (notary->stopped || (notary->stalled && loop_now() < notary->retry_at))
        turn_away(waiter);
    schedule();
}

void authority_emit(struct buf *out)
{
    if (authority_get() == NULL)
        return;
    emit_open(out, "timestamps", '{');
    notary_emit(&authority.notary, out);
    emit_close(out, '}');
}
