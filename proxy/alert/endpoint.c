#include "proxy/alert/endpoint.h"

#include "proxy/alert/wording.h"
#include "proxy/base/back_off.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/run/registry.h"
#include "verifier/base/base64.h"
#include "verifier/base/emit.h"

#include <inttypes.h>
#include <stdio.h>

#define SECRET_PREFIX "whsec_"
#define BLANKS " \t\r\n"

enum {
    URL_MAX = 4096,
    SECRET_MAX = 1024,
    PATIENCE_MS = 10 * 1000, /* For a whole answer. */
    ANSWER_BYTES = 32 * 1024,
    FIRST_BACK_OFF_MS = 500,
    MOST_BACK_OFF_MS = 60 * 1000,
    GIVE_UP_MS = 3 * 24 * 60 * 60 * 1000,
};

struct alert_counts alert_counts;

/* A value that comes from a file often ends in a line break. */
static void add_trimmed(struct buf *out, const char *text)
{
    size_t len = strlen(text += strspn(text, BLANKS));

    while (len > 0 && strchr(BLANKS, text[len - 1]) != NULL)
        len--;
    buf_add(out, text, len);
}

static void read_secret(struct buf *key, struct input in, const cJSON *secret)
{
    add_trimmed(key, input_string(in, secret, ""));
    if (strncmp(buf_text(key), SECRET_PREFIX, strlen(SECRET_PREFIX)) == 0)
        buf_consume(key, strlen(SECRET_PREFIX));
    buf_add(key, "===", (4 - key->len % 4) % 4);
    if (key->failed)
        problem_no_memory(in.problem);
    else if (key->len == 0 || key->len > SECRET_MAX || !base64_decode(key))
        input_reject(in, secret,
                     "base64, with or without \"" SECRET_PREFIX
                     "\" before it: `openssl rand -base64 32` makes one");
}

void endpoint_configure(struct endpoint *endpoint, struct input in, const cJSON *settings)
{
    const cJSON *url, *on, *type;

    endpoint->outbox.queue = run_queue(endpoint->run);
    TAILQ_INIT(&endpoint->outbox.alerts);
    if (input_object(in, settings, WORDS("url", "secret", "on")) == NULL ||
        (url = input_need(in, settings, "url")) == NULL)
        return;
    add_trimmed(&endpoint->url, input_string(in, url, ""));
    if (!text_is_printable(buf_text(&endpoint->url), 1, URL_MAX) ||
        !fetch_accepts_url(endpoint->url.data))
        input_reject(in, url, "an http:// or https:// URL, with no spaces and no fragment");
    if (input_get(settings, "secret") != NULL)
        read_secret(&endpoint->key, in, input_get(settings, "secret"));
    on = input_strings(in, input_get(settings, "on"));
    if (on != NULL && on->child == NULL)
        input_reject(in, on, "a list of one or more events, or be left out for all of them");
    for (size_t i = 0; i < ALERT_TYPE_COUNT; i++)
        endpoint->takes[i] = on == NULL;
    cJSON_ArrayForEach (type, on)
        endpoint->takes[input_word(in, type, alert_type_names, 0)] = true;
}

void endpoint_drop(struct endpoint *endpoint, struct pending_alert *pending, const char *why)
{
    const struct alert *alert = &pending->alert;

    alert_counts.dropped++;
    log_with(LOG_ERROR,
             LOG_FIELDS(LOG_FIELD("run", alert->run_id),
                        LOG_FIELD("agent", alert->agent_count > 0 ? alert->agents[0] : NULL)),
             "alert endpoint %zu never got an alert (%s, entry %" PRId64 "): %s", endpoint->index,
             alert_type_names[alert->type], alert->seq, why);
    outbox_remove(&endpoint->outbox, pending);
}

/* The time spent failing is the sum of the pauses, so neither a jump of the clock nor a server that
 * was off adds to it. Only the alert that has just failed is given up, since the endpoint may
 * object to that one alone. */
static void run_down_patience(struct endpoint *endpoint, int64_t pause_ms)
{
    struct pending_alert *first = TAILQ_FIRST(&endpoint->outbox.alerts);
    const int64_t failing_ms = first->failing_ms;

    if (failing_ms >= GIVE_UP_MS && journal_clock_ms() - first->alert.at >= GIVE_UP_MS)
        endpoint_drop(endpoint, first, "the endpoint has failed for three days");
    if (endpoint->outbox.count > 0)
        outbox_note_failing(&endpoint->outbox, failing_ms + pause_ms);
}

static void back_off(struct endpoint *endpoint, const char *error)
{
    const int64_t asked_ms = fetch_retry_after_ms(&endpoint->fetch);
    const bool is_news = endpoint->failures == 0 || strcmp(error, endpoint->error) != 0;
    int64_t pause_ms = FIRST_BACK_OFF_MS;

    for (int64_t i = 0; i < endpoint->failures && pause_ms < MOST_BACK_OFF_MS; i++)
        pause_ms = back_off_next(pause_ms, FIRST_BACK_OFF_MS, MOST_BACK_OFF_MS);
    endpoint->failures++;
    alert_counts.failures++;
    snprintf(endpoint->error, sizeof endpoint->error, "%s", error);
    log_run(is_news ? LOG_WARNING : LOG_DEBUG, run_id(endpoint->run),
            "alert endpoint %zu failed: %s", endpoint->index, error);
    if (asked_ms > pause_ms)
        pause_ms = asked_ms;
    run_down_patience(endpoint, pause_ms);
    endpoint->state = ENDPOINT_BACKING_OFF;
    timer_start(&endpoint->timer, pause_ms);
}

static void end_request(struct endpoint *endpoint)
{
    timer_stop(&endpoint->timer);
    fetch_end(&endpoint->fetch);
    buf_free(&endpoint->body);
}

/* Only the status counts, whatever becomes of the rest of the answer. An error never quotes it. */
static void answered(struct fetch *fetch)
{
    struct endpoint *endpoint = CONTAINER_OF(fetch, struct endpoint, fetch);
    char error[sizeof endpoint->error] = "it gave no answer in 10 seconds";

    if (fetch->status / 100 == 2) {
        if (endpoint->failures > 0)
            log_run(LOG_INFO, run_id(endpoint->run), "alert endpoint %zu works again",
                    endpoint->index);
        endpoint->failures = 0;
        alert_counts.sent++;
        outbox_remove(&endpoint->outbox, TAILQ_FIRST(&endpoint->outbox.alerts));
        end_request(endpoint);
        endpoint_start(endpoint);
    } else {
        if (fetch->status != 0)
            snprintf(error, sizeof error, "it answered %u", fetch->status);
        else if (fetch->problem.kind != PROBLEM_NONE)
            snprintf(error, sizeof error, "%.255s", fetch->problem.detail);
        back_off(endpoint, error);
        fetch_end(fetch);
    }
    if (endpoint->outbox.count == 0)
        endpoint->emptied(endpoint->run);
}

/* Standard Webhooks signs the id, the time of this attempt and the body, with dots between them. */
static void add_signature(struct endpoint *endpoint, const char *id, const char *time)
{
    struct buf text = {0};
    struct hmac hmac = {0};
    struct digest digest = {0};
    bool ok = hmac_start(&hmac, endpoint->key.data, endpoint->key.len);

    buf_printf(&text, "%s.%s.%s", id, time, buf_text(&endpoint->body));
    if (ok)
        hmac_add(&hmac, text.data, text.len);
    ok = ok && hmac_end(&hmac, &digest) && !text.failed;
    hmac_free(&hmac);
    buf_clear(&text);
    buf_add_text(&text, "v1,");
    base64_add(&text, digest.bytes, sizeof digest.bytes);
    fetch_add_header(&endpoint->fetch, "webhook-signature", buf_text(&text));
    endpoint->body.failed |= !ok || text.failed;
    buf_free(&text);
}

/* The fetch's own timeout counts only silence, so the timer bounds an answer that trickles. */
static void post(struct endpoint *endpoint)
{
    const struct pending_alert *first = TAILQ_FIRST(&endpoint->outbox.alerts);
    const struct fetch_plan plan = {
        .method = "POST",
        .url = &endpoint->url,
        .body = &endpoint->body,
        .timeout_ms = (int64_t)2 * PATIENCE_MS,
        .done = answered,
        .repeatable = true,
        .most_bytes = ANSWER_BYTES,
    };
    char time[24];

    snprintf(time, sizeof time, "%" PRId64, journal_clock_ms() / 1000);
    buf_clear(&endpoint->body);
    alert_write_body(&endpoint->body, &first->alert);
    fetch_add_header(&endpoint->fetch, "Content-Type", "application/json");
    fetch_add_header(&endpoint->fetch, "User-Agent", "cordon/" CORDON_VERSION);
    fetch_add_header(&endpoint->fetch, "webhook-id", first->id);
    fetch_add_header(&endpoint->fetch, "webhook-timestamp", time);
    if (endpoint->key.len > 0)
        add_signature(endpoint, first->id, time);
    endpoint->state = ENDPOINT_SENDING;
    timer_start(&endpoint->timer, PATIENCE_MS);
    fetch_charge(&endpoint->fetch, account_of_defence(), NULL);
    fetch_start(&endpoint->fetch, &plan);
}

/* After a failed commit the run is loaded afresh, and that copy of it does the sending. */
static void synced(struct waiter *waiter, bool committed)
{
    struct endpoint *endpoint = CONTAINER_OF(waiter, struct endpoint, waiter);

    if (endpoint->state == ENDPOINT_SYNCING && committed)
        post(endpoint);
    else
        endpoint_stop(endpoint);
    registry_release(endpoint->run);
}

/* The wait for the disk covers both the alert's event and the erasing of the alert before it. */
static void advance(struct timer *timer)
{
    struct endpoint *endpoint = CONTAINER_OF(timer, struct endpoint, timer);
    struct outbox *outbox = &endpoint->outbox;

    if (endpoint->state == ENDPOINT_SENDING) {
        answered(&endpoint->fetch);
        return;
    }
    endpoint->state = ENDPOINT_IDLE;
    if (outbox->count == 0)
        return;
    if (outbox_wait_ms(outbox) > 0 && !run_row(endpoint->run)->sealed) {
        timer_start(timer, outbox_wait_ms(outbox));
        return;
    }
    TAILQ_FIRST(&outbox->alerts)->is_fixed = true;
    endpoint->state = ENDPOINT_SYNCING;
    registry_hold(endpoint->run);
    queue_sync(outbox->queue, &endpoint->waiter);
}

void endpoint_start(struct endpoint *endpoint)
{
    endpoint->timer.fire = advance;
    endpoint->waiter.done = synced;
    endpoint->state = ENDPOINT_IDLE;
    endpoint_wake(endpoint);
}

void endpoint_wake(struct endpoint *endpoint)
{
    if (endpoint->state == ENDPOINT_IDLE && endpoint->outbox.count > 0)
        timer_start(&endpoint->timer, 0);
}

void endpoint_stop(struct endpoint *endpoint)
{
    end_request(endpoint);
    endpoint->state = ENDPOINT_STOPPED;
}

void endpoint_emit(struct buf *out, const struct endpoint *endpoint)
{
    emit_open(out, NULL, '{');
    emit_int(out, "endpoint", (int64_t)endpoint->index);
    emit_open(out, "on", '[');
    for (size_t i = 0; i < ALERT_TYPE_COUNT; i++) {
        if (endpoint->takes[i])
            emit_string(out, NULL, alert_type_names[i]);
    }
    emit_close(out, ']');
    emit_bool(out, "signed", endpoint->key.len > 0);
    emit_int(out, "pending", (int64_t)endpoint->outbox.count);
    emit_int(out, "failures", endpoint->failures);
    if (endpoint->failures > 0)
        emit_string(out, "error", endpoint->error);
    emit_close(out, '}');
}

void endpoint_free(struct endpoint *endpoint)
{
    outbox_free(&endpoint->outbox);
    buf_free(&endpoint->url);
    buf_free(&endpoint->key);
}
