#include "proxy/telemetry/exporter.h"

#include "proxy/base/log.h"
#include "proxy/http/headers.h"
#include "proxy/telemetry/environment.h"
#include "proxy/telemetry/otlp.h"
#include "proxy/transport/fetch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    QUEUE_BYTES = 8 * 1024 * 1024,
    /* Once the queue is half full, it takes spans only for owners that have less than this. */
    SHARE_BYTES = QUEUE_BYTES / 32,
    SHARES = 251, /* Owners whose numbers differ by a multiple of this have one share. */
    BATCH_BYTES = 256 * 1024,
    ANSWER_BYTES = 64 * 1024,
    MOST_TRIES = 8,
    FIRST_BACK_OFF_MS = 500,
    FLUSH_MS = 2000,
};

struct batch {
    struct buf spans;
    uint64_t count;
    unsigned tries; /* No span joins it after the first. */
    uint32_t shares[SHARES];
    TAILQ_ENTRY(batch) link;
};

static void send_first(struct timer *timer);
static void time_out(struct timer *timer);
static void give_up(struct timer *timer);

static struct {
    TAILQ_HEAD(batches, batch) batches;
    uint32_t shares[SHARES];
    struct exporter_counts counts;
    struct timer next, deadline, flush;
    struct fetch fetch;
    struct buf request;
    bool failing, has_rejected; /* Each keeps a warning from being repeated. */
} exporter = {
    .batches = TAILQ_HEAD_INITIALIZER(exporter.batches),
    .next.fire = send_first,
    .deadline.fire = time_out,
    .flush.fire = give_up,
};

static void remove_first(uint64_t *counter)
{
    struct batch *batch = TAILQ_FIRST(&exporter.batches);

    *counter += batch->count;
    for (size_t i = 0; i < SHARES; i++) {
        exporter.shares[i] -= batch->shares[i];
        exporter.counts.queued_bytes -= batch->shares[i];
    }
    TAILQ_REMOVE(&exporter.batches, batch, link);
    buf_free(&batch->spans);
    free(batch);
}

/* A batch that is on its way, or that waits for another try, is left to that. */
static void schedule(void)
{
    const struct batch *first = TAILQ_FIRST(&exporter.batches);

    if (first == NULL || first->tries > 0)
        return;
    if (first->spans.len >= BATCH_BYTES || exporter.flush.running)
        timer_start(&exporter.next, 0);
    else if (!exporter.next.running)
        timer_start(&exporter.next, otel_settings.delay_ms);
}

static void end_request(void)
{
    timer_stop(&exporter.deadline);
    fetch_end(&exporter.fetch);
    buf_free(&exporter.request);
}

/* Nodes that failed together are spread out, so that they do not all come back at once. */
static int64_t back_off_ms(unsigned tries)
{
    const int64_t asked = fetch_retry_after_ms(&exporter.fetch);
    int64_t wait = (int64_t)FIRST_BACK_OFF_MS << (tries - 1);

    wait += loop_now() % (wait / 4);
    return asked > wait ? asked : wait;
}

static void fail(const char *why, bool may_pass_later)
{
    const unsigned tries = TAILQ_FIRST(&exporter.batches)->tries;

    log_line(exporter.failing ? LOG_DEBUG : LOG_WARNING, "the OpenTelemetry collector failed: %s",
             why);
    exporter.failing = true;
    exporter.counts.failures++;
    if (may_pass_later && tries < MOST_TRIES && !exporter.flush.running)
        timer_start(&exporter.next, back_off_ms(tries));
    else
        remove_first(&exporter.counts.dropped);
    end_request();
    schedule();
}

static void time_out(struct timer *timer)
{
    (void)timer;
    fail("it gave no whole answer in time", true);
}

/* The protocol forbids another try for spans that are rejected. The collector's reason may quote
 * what agents chose, so it is not logged. */
static void succeed(void)
{
    struct batch *batch = TAILQ_FIRST(&exporter.batches);
    const uint64_t rejected = otlp_count_rejected(&exporter.fetch.body, batch->count);

    if (exporter.failing)
        log_line(LOG_INFO, "the OpenTelemetry collector works again");
    if (rejected > 0)
        log_line(exporter.has_rejected ? LOG_DEBUG : LOG_WARNING,
                 "the OpenTelemetry collector rejected %" PRIu64 " of %" PRIu64 " spans", rejected,
                 batch->count);
    exporter.failing = false;
    exporter.has_rejected |= rejected > 0;
    exporter.counts.dropped += rejected;
    batch->count -= rejected;
    remove_first(&exporter.counts.sent);
    end_request();
    schedule();
}

static void fetched(struct fetch *fetch)
{
    const unsigned status = fetch->status;
    char why[32];

    if (status == 0) {
        fail(fetch->problem.detail, true);
    } else if (status / 100 != 2) {
        snprintf(why, sizeof why, "it answered %u", status);
        fail(why, status == 429 || (status >= 502 && status <= 504));
    } else {
        succeed();
    }
}

/* The fetch's own timeout counts only silence, so the request has a deadline besides. */
static void send_first(struct timer *timer)
{
    struct batch *batch = TAILQ_FIRST(&exporter.batches);

    (void)timer;
    batch->tries++;
    otlp_add_request(&exporter.request, &otel_settings.resource, &batch->spans);
    fetch_add_header(&exporter.fetch, "Content-Type", "application/x-protobuf");
    for (struct header_field field = {0}; headers_next(&otel_settings.headers, &field);)
        fetch_add_header(&exporter.fetch, field.name, field.value);
    fetch_charge(&exporter.fetch, account_of_defence(), NULL);
    timer_start(&exporter.deadline, otel_settings.timeout_ms);
    fetch_start(&exporter.fetch,
                &(struct fetch_plan){"POST", &otel_settings.url, &exporter.request,
                                     2 * otel_settings.timeout_ms, fetched, .repeatable = true,
                                     .most_bytes = ANSWER_BYTES});
}

static bool has_room(size_t share, size_t bytes)
{
    const size_t total = exporter.counts.queued_bytes + bytes;

    return total <= QUEUE_BYTES / 2 ||
           (total <= QUEUE_BYTES && exporter.shares[share] < SHARE_BYTES);
}

/* NULL when memory runs out. */
static struct batch *open_batch(void)
{
    struct batch *batch = TAILQ_LAST(&exporter.batches, batches);

    if (batch != NULL && batch->tries == 0 && batch->spans.len < BATCH_BYTES &&
        !batch->spans.failed)
        return batch;
    if ((batch = calloc(1, sizeof *batch)) != NULL)
        TAILQ_INSERT_TAIL(&exporter.batches, batch, link);
    return batch;
}

void exporter_add(const struct buf *span, uint64_t owner)
{
    const size_t share = owner % SHARES;
    struct batch *batch = !span->failed && has_room(share, span->len) ? open_batch() : NULL;

    if (batch == NULL) {
        exporter.counts.dropped++;
        return;
    }
    protobuf_add_bytes(&batch->spans, OTLP_SPAN, span->data, span->len);
    batch->count++;
    batch->shares[share] += (uint32_t)span->len;
    exporter.shares[share] += (uint32_t)span->len;
    exporter.counts.queued_bytes += span->len;
    schedule();
}

const struct exporter_counts *exporter_counts(void)
{
    return &exporter.counts;
}

static void give_up(struct timer *timer)
{
    (void)timer;
    timer_stop(&exporter.next);
    end_request();
    while (!TAILQ_EMPTY(&exporter.batches))
        remove_first(&exporter.counts.dropped);
}

bool exporter_flush(void)
{
    if (TAILQ_EMPTY(&exporter.batches))
        return true;
    if (!exporter.flush.running) {
        timer_start(&exporter.flush, FLUSH_MS);
        if (!exporter.deadline.running)
            timer_start(&exporter.next, 0);
    }
    return false;
}

bool exporter_is_flushing(void)
{
    return exporter.flush.running;
}

void exporter_close(void)
{
    timer_stop(&exporter.flush);
    give_up(NULL);
    if (exporter.counts.dropped > 0)
        log_line(LOG_WARNING, "OpenTelemetry spans dropped since the start: %" PRIu64,
                 exporter.counts.dropped);
    otel_settings_free();
}
