#include "proxy/api/pass_on.h"

#include "proxy/base/log.h"
#include "proxy/http/headers.h"
#include "proxy/run/lease.h"

#include <string.h>
#include <strings.h>

enum {
    BACKLOG_BYTES = 64 * 1024,
    CONNECT_MS = 2000,
    QUIET_MS = 5000,
};

/* These headers belong to one connection, or each side's HTTP library writes them itself. */
static const char *const *const own_headers =
    WORDS("Connection", "Keep-Alive", "Proxy-*", "TE", "Trailer", "Transfer-Encoding", "Upgrade",
          "Content-Length", "Host", "Expect", "Date", "X-Accel-Buffering", "Access-Control-*");

struct passing {
    struct call *call;
    int64_t owner;
    bool harmless;
    bool streaming;
    bool exhausted;
    struct fetch fetch;
    struct timer connecting;
    struct listener listener;
};

static struct passing *passing_of(const struct request *request)
{
    return ((struct call *)request->owner)->state;
}

static void clean_up(struct call *call)
{
    struct passing *passing = call->state;

    listener_remove(&passing->listener);
    timer_stop(&passing->connecting);
    fetch_end(&passing->fetch);
}

/* Each request is repeated many times, so not every failure is logged. */
static void log_unreached(const struct passing *passing, const char *why)
{
    static int64_t quiet_until;
    const char *url = lease_url_of(passing->owner);

    if (url == NULL || loop_now() < quiet_until)
        return;
    quiet_until = loop_now() + QUIET_MS;
    log_line(LOG_WARNING, "cannot reach the node at %s: %s", url, why);
}

/* Ends a request whose owner will give no answer, or no more of it. A stream is broken off, so that
 * it cannot be taken for a whole one. */
static void give_up(struct passing *passing)
{
    struct call *call = passing->call;
    const bool safe = passing->harmless || !passing->fetch.sent;

    request_wait(call->request, NULL, false);
    clean_up(call);
    if (passing->streaming) {
        request_stream_write(call->request, &(struct buf){.failed = true});
        request_stream_end(call->request);
    } else if (safe) {
        call_repeat(call);
    } else {
        problem_set(&call->problem, PROBLEM_OWNER_UNAVAILABLE,
                    "the node that owns this run gave no answer, and the request may have taken "
                    "effect: the journal will show");
        call_fail(call);
    }
}

static void interrupted(struct request *request)
{
    struct passing *passing = passing_of(request);

    if (!passing->streaming) {
        give_up(passing);
        return;
    }
    request_stream_write(request, &(struct buf){.failed = !passing->fetch.is_events});
    clean_up(passing->call);
    request_stream_end(request);
}

static void nodes_changed(struct listener *listener, const struct change *change)
{
    struct passing *passing = CONTAINER_OF(listener, struct passing, listener);

    (void)change;
    if (lease_url_of(passing->owner) == NULL)
        give_up(passing);
}

static void connect_overdue(struct timer *timer)
{
    struct passing *passing = CONTAINER_OF(timer, struct passing, connecting);

    if (passing->fetch.sent)
        return;
    log_unreached(passing, "no connection was made in time");
    give_up(passing);
}

static void pass_headers(struct passing *passing)
{
    const bool is_head = strcmp(passing->call->request->method, "HEAD") == 0;

    for (struct header_field field = {0}; headers_next(&passing->fetch.reply_headers, &field);) {
        if ((is_head && strcasecmp(field.name, "Content-Length") == 0) ||
            (!headers_listed(own_headers, field.name) &&
             !(strcmp(field.name, "Cache-Control") == 0 && strcmp(field.value, "no-store") == 0)))
            request_add_header(passing->call->request, field.name, field.value);
    }
}

static void pass_bytes(struct request *request)
{
    struct passing *passing = passing_of(request);
    struct fetch *fetch = &passing->fetch;

    while (fetch->body.len > 0 && request_stream_backlog(request) < BACKLOG_BYTES) {
        request_stream_write(request, &fetch->body);
        fetch_take(fetch);
    }
    if (!passing->exhausted || request_stream_backlog(request) > 0)
        return;
    if (fetch->problem.kind != PROBLEM_NONE)
        give_up(passing);
    else
        request_stream_end(request);
}

static void progressed(struct fetch *fetch)
{
    struct passing *passing = CONTAINER_OF(fetch, struct passing, fetch);
    struct request *request = passing->call->request;

    if (!passing->streaming) {
        passing->streaming = true;
        pass_headers(passing);
        request_stream(request, fetch->status, NULL, pass_bytes);
        request_wait(request, interrupted, !fetch->is_events);
    }
    pass_bytes(request);
}

static void answered(struct fetch *fetch)
{
    struct passing *passing = CONTAINER_OF(fetch, struct passing, fetch);

    passing->exhausted = true;
    listener_remove(&passing->listener);
    if (!fetch->sent)
        log_unreached(passing, fetch->problem.detail);
    if (fetch->streams) {
        progressed(fetch);
    } else if (fetch->problem.kind != PROBLEM_NONE ||
               fetch_header(fetch, UNTOUCHED_HEADER) != NULL) {
        passing->harmless |= fetch_header(fetch, UNTOUCHED_HEADER) != NULL;
        give_up(passing);
    } else {
        pass_headers(passing);
        request_reply(passing->call->request, fetch->status, NULL, &fetch->body);
    }
}

static void add_headers(struct fetch *fetch, const struct request *request)
{
    struct buf headers = {0};

    request_copy_headers(request, WORDS("*"), &headers);
    for (struct header_field field = {0}; headers_next(&headers, &field);) {
        if (!headers_listed(own_headers, field.name) &&
            strcasecmp(field.name, "Accept-Encoding") != 0 &&
            !(request->inflated && strcasecmp(field.name, "Content-Encoding") == 0))
            fetch_add_header(fetch, field.name, field.value);
    }
    if (headers_find(&headers, "Accept") == NULL)
        fetch_add_header(fetch, "Accept", "");
    fetch_add_header(fetch, PASSED_ON_HEADER, "1");
    if (headers.failed)
        problem_no_memory(&fetch->problem);
    buf_free(&headers);
}

void pass_on_start(struct call *call, int64_t owner, bool harmless)
{
    struct request *request = call->request;
    const char *base = lease_url_of(owner);
    struct passing *passing;
    struct buf url = {0};

    if (base == NULL) {
        call_repeat(call);
        return;
    }
    if ((passing = call_keep(call, sizeof *passing, clean_up)) == NULL)
        return;
    *passing =
        (struct passing){call, owner, harmless, .fetch = {.streams_any = true, .direct = true},
                         .listener.hear = nodes_changed};
    buf_add(&url, base, strlen(base) - (base[strlen(base) - 1] == '/'));
    buf_printf(&url, "%s%s%s", request->path, request->query != NULL ? "?" : "",
               request->query != NULL ? request->query : "");
    add_headers(&passing->fetch, request);
    fetch_charge(&passing->fetch, request->account, NULL);
    /* The owner has the timeouts, and its lease bounds the wait for an owner that has died. */
    fetch_start(&passing->fetch,
                &(struct fetch_plan){request->method, &url, &request->body, INT32_MAX, answered,
                                     progressed, .repeatable = false});
    buf_free(&url);
    passing->connecting.fire = connect_overdue;
    timer_start(&passing->connecting, CONNECT_MS);
    lease_listen(&passing->listener);
    request_wait(request, interrupted, true);
}
