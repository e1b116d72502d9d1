#include "proxy/log/notary.h"

#include "proxy/base/back_off.h"
#include "proxy/base/log.h"
#include "proxy/run/pools.h"
#include "verifier/base/emit.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    FIRST_BACK_OFF_MS = 500,
    MOST_BACK_OFF_MS = 60 * 1000,
};

static void end_request(struct notary *notary)
{
    timer_stop(&notary->deadline);
    fetch_end(&notary->fetch);
}

static void finish(struct notary *notary, bool has_stored)
{
    end_request(notary);
    buf_free(&notary->request);
    notary->busy = false;
    notary->finished(notary, has_stored);
}

void notary_finish(struct notary *notary)
{
    finish(notary, false);
}

/* A failure is logged as a warning when it begins, and then once the back-off is at its longest or
 * the cause changes. */
static void fail(struct notary *notary, bool stalled, const char *error)
{
    const bool is_due = loop_now() >= notary->retry_at;
    const bool is_news = notary->state != NOTARY_FAILING || strcmp(error, notary->error) != 0 ||
                         (is_due && notary->back_off_ms == MOST_BACK_OFF_MS);

    if (notary->stopped) {
        notary_finish(notary);
        return;
    }
    log_line(is_news ? LOG_WARNING : LOG_DEBUG, "%s failed: %s", notary->title, error);
    if (notary->state != NOTARY_FAILING)
        notary->back_off_ms = FIRST_BACK_OFF_MS;
    else if (is_due)
        notary->back_off_ms =
            back_off_next(notary->back_off_ms, FIRST_BACK_OFF_MS, MOST_BACK_OFF_MS);
    snprintf(notary->error, sizeof notary->error, "%s", error);
    notary->state = NOTARY_FAILING;
    notary->stalled = stalled;
    notary->retry_at = loop_now() + notary->back_off_ms;
    notary->failures++;
    notary_finish(notary);
}

void notary_fail(struct notary *notary, const char *format, ...)
{
    char error[sizeof notary->error];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error, sizeof error, format, arguments);
    va_end(arguments);
    fail(notary, false, error);
}

static void time_out(struct timer *timer)
{
    fail(CONTAINER_OF(timer, struct notary, deadline), true,
         "it gave no whole answer in 5 seconds");
}

static void fetched(struct fetch *fetch)
{
    struct notary *notary = CONTAINER_OF(fetch, struct notary, fetch);

    timer_stop(&notary->deadline);
    if (fetch->problem.kind != PROBLEM_NONE)
        fail(notary, false, fetch->problem.detail);
    else if (fetch->status == 429)
        fail(notary, true, "it is asked too often (429)");
    else
        notary->answered(notary);
}

/* The fetch's own timeout counts only silence, so an answer that trickles would never meet it. The
 * answer is on the defence's account, so that agents cannot crowd it out of memory. */
void notary_send(struct notary *notary)
{
    const struct fetch_plan plan = {
        .method = "POST",
        .url = &notary->url,
        .body = &notary->request,
        .timeout_ms = (int64_t)2 * NOTARY_PATIENCE_MS,
        .done = fetched,
        .repeatable = true,
        .most_bytes = NOTARY_ANSWER_BYTES,
    };

    end_request(notary);
    if (notary->stopped) {
        notary_finish(notary);
        return;
    }
    notary->deadline.fire = time_out;
    timer_start(&notary->deadline, NOTARY_PATIENCE_MS);
    fetch_add_header(&notary->fetch, "Content-Type", notary->media_type);
    fetch_charge(&notary->fetch, account_of_defence(), NULL);
    fetch_start(&notary->fetch, &plan);
}

static void committed(struct waiter *waiter, bool is_stored)
{
    struct notary *notary = CONTAINER_OF(waiter, struct notary, waiter);

    if (!is_stored) {
        notary_fail(notary, "its answer could not be stored");
        return;
    }
    if (notary->state == NOTARY_FAILING)
        log_line(LOG_INFO, "%s works again", notary->title);
    notary->state = NOTARY_OK;
    notary->stalled = false;
    notary->retry_at = 0;
    notary->stored++;
    finish(notary, true);
}

void notary_store(struct notary *notary, const struct fact *fact)
{
    notary->queue = (struct write_queue){.writer = pools_writer(), .row.key = SHARED_RUN};
    notary->waiter.done = committed;
    queue_write(&notary->queue, &(struct write){WRITE_FIRST, *fact, NULL});
    queue_sync(&notary->queue, &notary->waiter);
}

void notary_stop(struct notary *notary)
{
    notary->stopped = true;
    if (notary->deadline.running)
        notary_finish(notary);
}

void notary_emit(const struct notary *notary, struct buf *out)
{
    static const char *const names[] = {"untried", "ok", "failing"};

    emit_string(out, "state", names[notary->state]);
    emit_int(out, "failures", (int64_t)notary->failures);
    if (notary->state == NOTARY_FAILING)
        emit_string(out, "error", notary->error);
}
