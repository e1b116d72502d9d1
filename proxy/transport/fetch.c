#include "proxy/transport/fetch.h"

#include "proxy/base/input.h"
#include "proxy/base/limits.h"
#include "proxy/base/text.h"
#include "proxy/http/framing.h"
#include "proxy/http/headers.h"
#include "proxy/transport/bridge_link.h"
#include "proxy/transport/curl.h"
#include "proxy/transport/outgoing_proxy.h"
#ifdef CORDON_LLHTTP
#include "proxy/transport/pooled/pooled.h"
#endif

#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum {
    STREAM_WINDOW_BYTES = 64 * 1024,
    REPLY_HEADER_BYTES = 64 * 1024,
    USUAL_HEADER_BYTES = 400,
};

const char *const fetch_transport_names[] = {
#ifdef CORDON_LLHTTP
    "pooled",
#endif
    "libcurl", NULL};
size_t fetch_plain_transport;

static struct {
    bool (*may_send)(void);
    LIST_HEAD(, fetch) fetches;
} client;

bool fetch_open(const char *ca_file)
{
    return curl_transport_open(ca_file);
}

void fetch_close(void)
{
    curl_transport_close();
#ifdef CORDON_LLHTTP
    pooled_transport_close();
#endif
}

void fetch_guard(bool (*may_send)(void))
{
    client.may_send = may_send;
}

static void cancel(struct fetch *fetch)
{
    timer_stop(&fetch->timer);
    if (fetch->transport == NULL)
        return;
    LIST_REMOVE(fetch, link);
    fetch->transport->cancel(fetch);
    fetch->transport = NULL;
}

static void begin(struct fetch *fetch, const struct fetch_plan *plan)
{
    fetch->transport = &curl_transport;
    fetch->proxied = !fetch->direct && outgoing_proxy_takes(buf_text(plan->url));
#ifdef CORDON_LLHTTP
    if (fetch_plain_transport == 0 && !fetch->proxied && pooled_transport_takes(fetch, plan))
        fetch->transport = &pooled_transport;
#endif
    fetch->transfer = NULL;
    LIST_INSERT_HEAD(&client.fetches, fetch, link);
    fetch_note_activity(fetch);
    timer_start(&fetch->timer, plan->timeout_ms);
    if (bridge_link_takes(buf_text(plan->url)) && bridge_link_socket() == NULL)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "this tool is a command, which runs only if `cordon up` starts the server "
                    "with a team file that has it");
    if (fetch->problem.kind != PROBLEM_NONE || fetch->headers.failed || plan->url->failed ||
        plan->body->failed || !fetch->transport->start(fetch, plan))
        fetch_fail_soon(fetch, PROBLEM_NO_MEMORY, NO_MEMORY_DETAIL);
}

void fetch_complete(struct fetch *fetch)
{
    if (fetch->plan.repeatable && fetch->problem.kind == PROBLEM_UPSTREAM_FAILED &&
        fetch->on_reused_connection && !fetch->heard && !fetch->repeated) {
        cancel(fetch);
        fetch->problem = (struct problem){0};
        fetch->sent = false;
        fetch->repeated = true;
        begin(fetch, &fetch->plan);
        return;
    }
    if (fetch->status == 0 || fetch->status > 599)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "the upstream's answer has no status from 200 to 599");
    if (fetch->problem.kind == PROBLEM_NONE && !fetch->streams)
        (void)!buffered_take(&fetch->charge, fetch->caller, fetch->body.len, &fetch->problem);
    cancel(fetch);
    fetch->ended = true;
    fetch->plan.done(fetch);
}

void fetch_fail_soon(struct fetch *fetch, enum problem_kind kind, const char *why)
{
    problem_set(&fetch->problem, kind, "%s", why);
    timer_start(&fetch->timer, 0);
}

void fetch_stop_all(enum problem_kind kind, const char *why)
{
    struct fetch *fetch;

    LIST_FOREACH (fetch, &client.fetches, link)
        fetch_fail_soon(fetch, kind, why);
}

void fetch_shed(const struct account *replier)
{
    struct fetch *fetch;

    if (replier->bytes <= SMALL_BYTES)
        return;
    LIST_FOREACH (fetch, &client.fetches, link) {
        if (fetch->charge.account == replier && fetch->charge.bytes > SMALL_BYTES)
            fetch_fail_soon(fetch, PROBLEM_UPSTREAM_FAILED,
                            "the reply was dropped unfinished when its sender was isolated or "
                            "revoked");
    }
}

/* The receiver may have acted on a request that got no answer, and the journal shows one delivery.
 */
bool fetch_may_send(struct fetch *fetch, bool on_reused_connection)
{
    if (client.may_send != NULL && !client.may_send())
        problem_set(&fetch->problem, PROBLEM_OWNER_UNAVAILABLE, NO_LONGER_OWNER);
    if (fetch->sent)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED, CLOSED_WITHOUT_ANSWER);
    else
        fetch->on_reused_connection = on_reused_connection;
    fetch->sent |= fetch->problem.kind == PROBLEM_NONE;
    return fetch->problem.kind == PROBLEM_NONE;
}

void fetch_note_activity(struct fetch *fetch)
{
    fetch->active_at = loop_now();
}

/* The owner is called from the loop, and never from within a transport. */
static void announce(struct fetch *fetch)
{
    fetch->has_news = true;
    timer_start(&fetch->timer, 0);
}

bool fetch_got_header(struct fetch *fetch, const char *name, size_t name_len, const char *value,
                      size_t value_len)
{
    struct buf *headers = &fetch->reply_headers;

    fetch_note_activity(fetch);
    if (headers->len + name_len + value_len > REPLY_HEADER_BYTES ||
        memchr(name, '\0', name_len) != NULL || memchr(value, '\0', value_len) != NULL)
        return PROBLEM(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                       "the upstream's headers are malformed or over %d bytes", REPLY_HEADER_BYTES);
    while (value_len > 0 && (unsigned char)value[value_len - 1] <= ' ')
        value_len--;
    for (; value_len > 0 && (*value == ' ' || *value == '\t'); value_len--)
        value++;
    if (fetch->status == 0) /* Otherwise it is a trailer. */
        headers_add_counted(headers, name, name_len, value, value_len);
    if (headers->failed)
        problem_no_memory(&fetch->problem);
    return fetch->problem.kind == PROBLEM_NONE;
}

static bool is_short(size_t length)
{
    return length <= STREAM_WINDOW_BYTES && length <= limits.body_bytes;
}

bool fetch_got_head(struct fetch *fetch, unsigned status)
{
    static const char stream[] = "text/event-stream";
    const char *type = fetch_header(fetch, "Content-Type");
    struct framing framing = {0};

    fetch_note_activity(fetch);
    if (status < 200) {
        buf_clear(&fetch->reply_headers);
        return fetch->problem.kind == PROBLEM_NONE;
    }
    for (struct header_field field = {0}; headers_next(&fetch->reply_headers, &field);)
        framing_note(&framing, field.name, field.value);
    if (framing.ambiguous)
        return PROBLEM(
            &fetch->problem, PROBLEM_UPSTREAM_FAILED,
            "the upstream's headers are malformed, or give no single length for its reply");
    if (status == 407 && fetch->proxied)
        return PROBLEM(&fetch->problem, PROBLEM_UPSTREAM_FAILED, PROXY_REFUSED, (long)status);
    fetch->status = status;
    fetch->is_events = status / 100 == 2 && status != 204 && type != NULL &&
                       strncasecmp(type, stream, sizeof stream - 1) == 0;
    fetch->streams = fetch->plan.progress != NULL &&
                     (fetch->is_events || (fetch->streams_any &&
                                           (framing.chunked || !is_short((size_t)framing.length))));
    if (fetch->streams)
        announce(fetch);
    return fetch->problem.kind == PROBLEM_NONE;
}

bool fetch_has_room(struct fetch *fetch)
{
    fetch->paused = fetch->streams && fetch->body.len >= STREAM_WINDOW_BYTES;
    return !fetch->paused;
}

/* What waits for the caller to read it is the caller's, and what waits for more is the replier's.
 */
static struct account *payer(const struct fetch *fetch, bool waits_for_caller)
{
    return waits_for_caller || fetch->replier == NULL ? fetch->caller : fetch->replier;
}

void fetch_charge(struct fetch *fetch, struct account *caller, struct account *replier)
{
    fetch->caller = account_hold(caller);
    fetch->replier = account_hold(replier);
}

bool fetch_charge_event(struct fetch *fetch, struct charge *charge, size_t bytes, bool whole,
                        struct problem *problem)
{
    return buffered_take(charge, payer(fetch, whole), bytes, problem);
}

bool fetch_got_body(struct fetch *fetch, const char *bytes, size_t len)
{
    const size_t most = fetch->plan.most_bytes > 0 ? fetch->plan.most_bytes : limits.body_bytes;

    fetch_note_activity(fetch);
    if (fetch->streams)
        announce(fetch);
    if (!fetch->streams && fetch->body.len + len > most)
        problem_set(&fetch->problem, PROBLEM_REPLY_TOO_LARGE,
                    "the reply is over the limit of %zu bytes%s", most,
                    fetch->plan.most_bytes > 0 ? "" : " (--max-body)");
    else if (buffered_take(&fetch->charge, payer(fetch, fetch->streams), fetch->body.len + len,
                           &fetch->problem))
        buf_add(&fetch->body, bytes, len);
    if (fetch->body.failed)
        problem_no_memory(&fetch->problem);
    return fetch->problem.kind == PROBLEM_NONE;
}

void fetch_add_header(struct fetch *fetch, const char *name, const char *value)
{
    if (strpbrk(value, "\r\n") == NULL &&
        (fetch->headers.len > 0 || buf_reserve(&fetch->headers, USUAL_HEADER_BYTES)))
        headers_add(&fetch->headers, name, value);
}

bool fetch_header_is_off(const char *name, const char *value)
{
    return *value == '\0' &&
           headers_listed(WORDS("Accept", "Content-Type", "Expect", "User-Agent"), name);
}

bool fetch_plan_has_body(const struct fetch_plan *plan)
{
    return strcmp(plan->method, "HEAD") != 0 &&
           (plan->body->len > 0 ||
            (strcmp(plan->method, "GET") != 0 && strcmp(plan->method, "DELETE") != 0));
}

static void fetch_timer_fired(struct timer *timer)
{
    struct fetch *fetch = CONTAINER_OF(timer, struct fetch, timer);
    int64_t left = fetch->active_at + fetch->plan.timeout_ms - loop_now();

    if (fetch->problem.kind == PROBLEM_NONE && (left > 0 || fetch->paused || fetch->has_news)) {
        bool has_news = fetch->has_news;

        fetch->has_news = false;
        timer_start(timer, left > 0 ? left : fetch->plan.timeout_ms);
        if (has_news)
            fetch->plan.progress(fetch);
        return;
    }
    problem_set(&fetch->problem, PROBLEM_UPSTREAM_TIMEOUT,
                "the upstream sent nothing for %" PRId64 " ms (its timeoutMs)",
                fetch->plan.timeout_ms);
    fetch_complete(fetch);
}

void fetch_start(struct fetch *fetch, const struct fetch_plan *plan)
{
    fetch->plan = *plan;
    fetch->plan.url = &fetch->url;
    if (strcmp(plan->method, "HEAD") == 0)
        fetch->plan.progress = NULL;
    if (plan->repeatable)
        buf_add_text(&fetch->url, buf_text(plan->url));
    fetch->timer.fire = fetch_timer_fired;
    begin(fetch, plan);
}

void fetch_take(struct fetch *fetch)
{
    buf_free(&fetch->body);
    buffered_release(&fetch->charge);
    if (!fetch->paused || fetch->transport == NULL)
        return;
    fetch->paused = false;
    fetch_note_activity(fetch);
    fetch->transport->resume(fetch);
}

const char *fetch_header(const struct fetch *fetch, const char *name)
{
    return headers_find(&fetch->reply_headers, name);
}

/* The header is a number of seconds or a date. */
int64_t fetch_retry_after_ms(const struct fetch *fetch)
{
    enum {
        MOST_SECONDS = 5 * 60
    };
    const char *header = fetch_header(fetch, "Retry-After");
    struct tm date = {0};
    int64_t seconds = 0;

    if (header != NULL && strptime(header, "%a, %d %b %Y %H:%M:%S GMT", &date) != NULL)
        seconds = timegm(&date) - time(NULL);
    else if (header == NULL || !text_to_count(header, &seconds))
        return 0;
    return 1000 * (seconds < MOST_SECONDS ? seconds : MOST_SECONDS);
}

void fetch_end(struct fetch *fetch)
{
    cancel(fetch);
    buf_free(&fetch->url);
    buf_free(&fetch->headers);
    buffered_release(&fetch->charge);
    account_release(fetch->caller);
    account_release(fetch->replier);
    buf_free(&fetch->body);
    buf_free(&fetch->reply_headers);
    *fetch = (struct fetch){0};
}
