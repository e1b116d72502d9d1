#include "proxy/api/detour.h"

#include "proxy/base/log.h"
#include "proxy/http/headers.h"
#include "proxy/run/lease.h"

#include <string.h>

enum {
    BACKLOG_BYTES = 64 * 1024,
    CONNECT_MS = 2000,
    QUIET_MS = 5000,
};

/* Those of one connection, and those that each side's HTTP library writes for itself. */
static const char *const *const own_headers =
    WORDS("Connection", "Keep-Alive", "Proxy-*", "TE", "Trailer", "Transfer-Encoding", "Upgrade",
          "Content-Length", "Host", "Expect", "Accept-Encoding", "Date", "X-Accel-Buffering");

struct detour {
    struct call *call;
    int64_t owner;
    bool harmless;
    bool streaming;
    bool exhausted;
    struct fetch fetch;
    struct timer connecting;
    struct listener listener;
};

static struct detour *detour_of(const struct request *request)
{
    return ((struct call *)request->owner)->state;
}

static void clean_up(struct call *call)
{
    struct detour *detour = call->state;

    listener_remove(&detour->listener);
    timer_stop(&detour->connecting);
    fetch_end(&detour->fetch);
}

/* Each request is repeated many times, so not every failure is logged. */
static void log_unreached(const struct detour *detour, const char *why)
{
    static int64_t quiet_until;
    const char *url = lease_url_of(detour->owner);

    if (url == NULL || loop_now() < quiet_until)
        return;
    quiet_until = loop_now() + QUIET_MS;
    log_line(LOG_WARNING, "cannot reach the node at %s: %s", url, why);
}

/* There will be no answer, or no more of it. A stream is broken off, so that it cannot be taken
 * for a whole one. */
static void give_up(struct detour *detour)
{
    struct call *call = detour->call;
    const bool safe = detour->harmless || !detour->fetch.sent;

    request_wait(call->request, NULL, false);
    clean_up(call);
    if (detour->streaming) {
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
    struct detour *detour = detour_of(request);

    if (!detour->streaming) {
        give_up(detour);
        return;
    }
    request_stream_write(request, &(struct buf){.failed = !detour->fetch.is_events});
    clean_up(detour->call);
    request_stream_end(request);
}

static void nodes_changed(struct listener *listener, const struct change *change)
{
    struct detour *detour = CONTAINER_OF(listener, struct detour, listener);

    (void)change;
    if (lease_url_of(detour->owner) == NULL)
        give_up(detour);
}

static void connect_overdue(struct timer *timer)
{
    struct detour *detour = CONTAINER_OF(timer, struct detour, connecting);

    if (detour->fetch.sent)
        return;
    log_unreached(detour, "no connection was made in time");
    give_up(detour);
}

static void pass_headers(struct detour *detour)
{
    for (struct header_field field = {0}; headers_next(&detour->fetch.reply_headers, &field);) {
        if (!headers_listed(own_headers, field.name) &&
            !(strcmp(field.name, "Cache-Control") == 0 && strcmp(field.value, "no-store") == 0))
            request_add_header(detour->call->request, field.name, field.value);
    }
}

static void pass_bytes(struct request *request)
{
    struct detour *detour = detour_of(request);
    struct fetch *fetch = &detour->fetch;

    while (fetch->body.len > 0 && request_stream_backlog(request) < BACKLOG_BYTES) {
        request_stream_write(request, &fetch->body);
        fetch_take(fetch);
    }
    if (!detour->exhausted || request_stream_backlog(request) > 0)
        return;
    if (fetch->problem.kind != PROBLEM_NONE)
        give_up(detour);
    else
        request_stream_end(request);
}

static void progressed(struct fetch *fetch)
{
    struct detour *detour = CONTAINER_OF(fetch, struct detour, fetch);
    struct request *request = detour->call->request;

    if (!detour->streaming) {
        detour->streaming = true;
        pass_headers(detour);
        request_stream(request, fetch->status, NULL, pass_bytes);
        request_wait(request, interrupted, !fetch->is_events);
    }
    pass_bytes(request);
}

static void answered(struct fetch *fetch)
{
    struct detour *detour = CONTAINER_OF(fetch, struct detour, fetch);

    detour->exhausted = true;
    listener_remove(&detour->listener);
    if (!fetch->sent)
        log_unreached(detour, fetch->problem.detail);
    if (fetch->streams) {
        progressed(fetch);
    } else if (fetch->problem.kind != PROBLEM_NONE ||
               fetch_header(fetch, UNTOUCHED_HEADER) != NULL) {
        detour->harmless |= fetch_header(fetch, UNTOUCHED_HEADER) != NULL;
        give_up(detour);
    } else {
        pass_headers(detour);
        request_reply(detour->call->request, fetch->status, NULL, &fetch->body);
    }
}

static void add_headers(struct fetch *fetch, const struct request *request)
{
    struct buf headers = {0};

    request_copy_headers(request, WORDS("*"), &headers);
    for (struct header_field field = {0}; headers_next(&headers, &field);) {
        if (!headers_listed(own_headers, field.name))
            fetch_add_header(fetch, field.name, field.value);
    }
    if (headers_find(&headers, "Accept") == NULL)
        fetch_add_header(fetch, "Accept", "");
    fetch_add_header(fetch, HOP_HEADER, "1");
    if (headers.failed)
        problem_no_memory(&fetch->problem);
    buf_free(&headers);
}

void detour_start(struct call *call, int64_t owner, bool harmless)
{
    struct request *request = call->request;
    const char *base = lease_url_of(owner);
    struct detour *detour;
    struct buf url = {0};

    if (base == NULL) {
        call_repeat(call);
        return;
    }
    if ((detour = call_keep(call, sizeof *detour, clean_up)) == NULL)
        return;
    *detour = (struct detour){call, owner, harmless, .fetch.streams_any = true,
                              .listener.hear = nodes_changed};
    buf_add(&url, base, strlen(base) - (base[strlen(base) - 1] == '/'));
    buf_printf(&url, "%s%s%s", request->path, request->query != NULL ? "?" : "",
               request->query != NULL ? request->query : "");
    add_headers(&detour->fetch, request);
    /* The owner has the timeouts, and its lease bounds the wait for an owner that has died. */
    fetch_start(&detour->fetch, &(struct fetch_plan){request->method, &url, &request->body,
                                                     INT32_MAX, answered, progressed});
    buf_free(&url);
    detour->connecting.fire = connect_overdue;
    timer_start(&detour->connecting, CONNECT_MS);
    lease_listen(&detour->listener);
    request_wait(request, interrupted, true);
}
