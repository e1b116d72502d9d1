#include "proxy/transport/fetch.h"

#include "proxy/base/limits.h"
#include "proxy/http/buffered.h"
#include "proxy/http/framing.h"
#include "proxy/http/headers.h"
#include "proxy/transport/curl_sockets.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    STREAM_WINDOW_BYTES = 64 * 1024,
    SLOW_UPLOAD_BYTES =
        16 * 1024, /* Less leaves in one write, and its progress needs no watching. */
    LINES_BYTES = 400,
};

static struct {
    CURLM *multi;
    const char *ca_file;
    bool (*may_send)(void);
    struct timer timer;
    CURL *spare[256]; /* Making a handle costs more than using one. */
    size_t spare_count;
    LIST_HEAD(, fetch) fetches;
} client;

static void detach(struct fetch *fetch)
{
    timer_stop(&fetch->timer);
    if (fetch->easy == NULL)
        return;
    LIST_REMOVE(fetch, link);
    curl_multi_remove_handle(client.multi, fetch->easy);
    curl_easy_setopt(fetch->easy, CURLOPT_NOPROGRESS, 1L);
    if (client.spare_count < COUNT_OF(client.spare) && !fetch->paused)
        client.spare[client.spare_count++] = fetch->easy;
    else
        curl_easy_cleanup(fetch->easy);
    fetch->easy = NULL;
}

static void complete(struct fetch *fetch, CURLcode result)
{
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "the upstream's certificate has expired, names another host or is from an "
                    "authority that the proxy does not trust (--ca-file)");
    /* libcurl's general text for the error, which unlike its detailed one names no address. */
    if (result != CURLE_OK)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED, "the upstream gave no answer: %s",
                    curl_easy_strerror(result));
    if (fetch->status == 0 || fetch->status > 599)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "the upstream's answer has no status from 200 to 599");
    detach(fetch);
    fetch->done(fetch);
}

/* After running out of memory, libcurl has lost track of some transfer, and its table of sockets
 * may crash it (7.88). So every transfer fails, and the next one gets a new multi handle. */
static void start_afresh(void)
{
    struct fetch *fetch;

    while ((fetch = LIST_FIRST(&client.fetches)) != NULL) {
        problem_no_memory(&fetch->problem);
        detach(fetch);
        timer_start(&fetch->timer, 0);
    }
    curl_multi_cleanup(client.multi);
    client.multi = NULL;
    timer_stop(&client.timer);
}

static void drive(curl_socket_t fd, int events)
{
    const CURLMsg *message;
    int count;

    if (curl_multi_socket_action(client.multi, fd, events, &count) == CURLM_OUT_OF_MEMORY)
        start_afresh();
    while (client.multi != NULL && (message = curl_multi_info_read(client.multi, &count)) != NULL) {
        char *fetch = NULL;

        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &fetch);
        complete((struct fetch *)(void *)fetch, message->data.result);
    }
}

static void client_timer_fired(struct timer *timer)
{
    (void)timer;
    drive(CURL_SOCKET_TIMEOUT, 0);
}

static int on_timer(CURLM *multi, long timeout_ms, void *context)
{
    (void)multi;
    (void)context;
    if (timeout_ms < 0)
        timer_stop(&client.timer);
    else
        timer_start(&client.timer, timeout_ms);
    return 0;
}

static bool has_multi(void)
{
    if (client.multi != NULL)
        return true;
    if ((client.multi = curl_multi_init()) == NULL)
        return false;
    client.timer.fire = client_timer_fired;
    sockets_serve(client.multi, drive);
    curl_multi_setopt(client.multi, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(client.multi, CURLMOPT_MAXCONNECTS, 1024L);
    return true;
}

bool fetch_open(const char *ca_file)
{
    client.ca_file = ca_file;
    return has_multi();
}

void fetch_close(void)
{
    while (client.spare_count > 0)
        curl_easy_cleanup(client.spare[--client.spare_count]);
    if (client.multi != NULL)
        curl_multi_cleanup(client.multi);
    sockets_close();
    timer_stop(&client.timer);
}

void fetch_stop_all(enum problem_kind kind, const char *why)
{
    struct fetch *fetch;

    LIST_FOREACH (fetch, &client.fetches, link) {
        problem_set(&fetch->problem, kind, "%s", why);
        timer_start(&fetch->timer, 0);
    }
}

void fetch_guard(bool (*may_send)(void))
{
    client.may_send = may_send;
}

bool fetch_accepts_url(const char *url)
{
    CURLU *parsed = curl_url();
    bool valid = (strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0) &&
                 strstr(url, "://")[3] != '/' && strpbrk(url, " #") == NULL && parsed != NULL &&
                 curl_url_set(parsed, CURLUPART_URL, url, 0) == CURLUE_OK;

    curl_url_cleanup(parsed);
    return valid;
}

/* libcurl sends a request again, silently, when a reused connection closes without an answer. The
 * receiver may have acted on it by then, and the journal shows one delivery. */
static int before_sending(void *context, char *ip, char *local_ip, int port, int local_port)
{
    struct fetch *fetch = context;

    (void)ip;
    (void)local_ip;
    (void)port;
    (void)local_port;
    if (client.may_send != NULL && !client.may_send())
        problem_set(&fetch->problem, PROBLEM_OWNER_UNAVAILABLE, NO_LONGER_OWNER);
    if (!fetch->sent && fetch->problem.kind == PROBLEM_NONE) {
        fetch->sent = true;
        return CURL_PREREQFUNC_OK;
    }
    problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                "the upstream closed the connection without an answer; the request may have "
                "arrived, and was not sent again");
    return CURL_PREREQFUNC_ABORT;
}

static size_t trimmed(const char *text, size_t len)
{
    while (len > 0 && (unsigned char)text[len - 1] <= ' ')
        len--;
    return len;
}

/* The owner may not be called from within libcurl. */
static void announce(struct fetch *fetch)
{
    fetch->has_news = true;
    timer_start(&fetch->timer, 0);
}

static bool is_short(size_t length)
{
    return length <= STREAM_WINDOW_BYTES && length <= limits.body_bytes;
}

static void take_status(struct fetch *fetch, unsigned status)
{
    static const char stream[] = "text/event-stream";
    const char *type = fetch_header(fetch, "Content-Type");
    struct framing framing = {0};

    for (struct header_field field = {0}; headers_next(&fetch->reply_headers, &field);)
        framing_note(&framing, field.name, field.value);
    if (framing.ambiguous) {
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "the upstream's headers are malformed, or give no single length for its reply");
        return;
    }
    fetch->status = status;
    fetch->is_events = status / 100 == 2 && status != 204 && type != NULL &&
                       strncasecmp(type, stream, sizeof stream - 1) == 0;
    fetch->streams = fetch->progress != NULL &&
                     (fetch->is_events || (fetch->streams_any &&
                                           (framing.chunked || !is_short((size_t)framing.length))));
    if (fetch->streams)
        announce(fetch);
}

static size_t on_header(char *line, size_t size, size_t len, void *context)
{
    enum {
        HEADER_BYTES = 64 * 1024
    };
    struct fetch *fetch = context;
    struct buf *headers = &fetch->reply_headers;
    const char *value = memchr(line, ':', len);
    size_t end = trimmed(line, len);
    long status = 0;

    (void)size;
    fetch->active_at = loop_now();
    if (end == 0) {
        curl_easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &status);
        if (status < 200)
            buf_clear(headers);
        else
            take_status(fetch, (unsigned)status);
    } else if (value != NULL && fetch->status == 0) {
        size_t name_len = (size_t)(value - line);

        for (value++; value < line + end && (*value == ' ' || *value == '\t');)
            value++;
        headers_add_counted(headers, line, name_len, value, (size_t)(line + end - value));
    }
    if (headers->failed)
        problem_no_memory(&fetch->problem);
    if (headers->len > HEADER_BYTES || memchr(line, '\0', len) != NULL)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "the upstream's headers are malformed or over %d bytes", HEADER_BYTES);
    return fetch->problem.kind == PROBLEM_NONE ? len : 0;
}

static size_t on_body(char *bytes, size_t size, size_t len, void *context)
{
    struct fetch *fetch = context;

    (void)size;
    fetch->active_at = loop_now();
    if (fetch->streams && fetch->body.len >= STREAM_WINDOW_BYTES) {
        fetch->paused = true;
        return CURL_WRITEFUNC_PAUSE;
    }
    if (fetch->streams)
        announce(fetch);
    if (!fetch->streams && fetch->body.len + len > limits.body_bytes)
        problem_set(&fetch->problem, PROBLEM_REPLY_TOO_LARGE,
                    "the reply is over the limit of %zu bytes (--max-body)", limits.body_bytes);
    else if (buffered_fits(len, &fetch->problem))
        buf_add(&fetch->body, bytes, len);
    if (fetch->body.failed)
        problem_no_memory(&fetch->problem);
    buffered_hold(&fetch->buffered, fetch->body.len);
    return fetch->problem.kind == PROBLEM_NONE ? len : 0;
}

static int on_progress(void *context, curl_off_t expected, curl_off_t received, curl_off_t total,
                       curl_off_t uploaded)
{
    struct fetch *fetch = context;

    (void)expected;
    (void)received;
    (void)total;
    if (uploaded > fetch->uploaded)
        fetch->active_at = loop_now();
    fetch->uploaded = uploaded;
    return 0;
}

static CURL *take_handle(void)
{
    CURL *easy;

    if (client.spare_count > 0)
        return client.spare[--client.spare_count];
    if ((easy = curl_easy_init()) == NULL)
        return NULL;
    if (curl_easy_setopt(easy, CURLOPT_PROXY, "") != CURLE_OK ||
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "identity") != CURLE_OK ||
        (client.ca_file != NULL &&
         curl_easy_setopt(easy, CURLOPT_CAINFO, client.ca_file) != CURLE_OK)) {
        curl_easy_cleanup(easy);
        return NULL;
    }
    if (client.ca_file != NULL)
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL);
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    sockets_adopt(easy);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    return easy;
}

void fetch_add_header(struct fetch *fetch, const char *name, const char *value)
{
    fetch->has_type |= strcasecmp(name, "Content-Type") == 0;
    if (strpbrk(value, "\r\n") != NULL ||
        (fetch->lines.len == 0 && !buf_reserve(&fetch->lines, LINES_BYTES)))
        return;
    buf_add_text(&fetch->lines, name);
    buf_add(&fetch->lines, ": ", 2);
    buf_add(&fetch->lines, value, strlen(value) + 1);
    fetch->line_count++;
}

/* libcurl only reads the list, so it can lie in one block and point into the lines. */
static bool list_headers(struct fetch *fetch)
{
    char *line;

    /* A header with no value switches off one that libcurl would add of its own accord. */
    fetch_add_header(fetch, "Expect", "");
    if (!fetch->has_type)
        fetch_add_header(fetch, "Content-Type", "");
    if (fetch->lines.failed ||
        (fetch->headers = calloc(fetch->line_count, sizeof *fetch->headers)) == NULL)
        return false;
    line = fetch->lines.data;
    for (size_t i = 0; i < fetch->line_count; i++, line += strlen(line) + 1)
        fetch->headers[i] =
            (struct curl_slist){line, i + 1 < fetch->line_count ? &fetch->headers[i + 1] : NULL};
    return true;
}

static bool configure(struct fetch *fetch, const struct fetch_plan *plan)
{
    CURL *easy = fetch->easy;
    bool head = strcmp(plan->method, "HEAD") == 0;
    bool bodiless = head || (plan->body->len == 0 && (strcmp(plan->method, "GET") == 0 ||
                                                      strcmp(plan->method, "DELETE") == 0));

    if (!list_headers(fetch))
        return false;
    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)head);
    if (!bodiless) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)plan->body->len);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buf_text(plan->body));
    }
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, fetch->headers);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, fetch);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, fetch);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, fetch);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, (long)(plan->body->len < SLOW_UPLOAD_BYTES));
    return fetch->problem.kind == PROBLEM_NONE && !plan->url->failed && !plan->body->failed &&
           curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, plan->method) == CURLE_OK &&
           curl_easy_setopt(easy, CURLOPT_URL, plan->url->data) == CURLE_OK;
}

static void fetch_timer_fired(struct timer *timer)
{
    struct fetch *fetch = CONTAINER_OF(timer, struct fetch, timer);
    int64_t left = fetch->active_at + fetch->timeout_ms - loop_now();

    if (fetch->problem.kind == PROBLEM_NONE && (left > 0 || fetch->paused || fetch->has_news)) {
        bool has_news = fetch->has_news;

        fetch->has_news = false;
        timer_start(timer, left > 0 ? left : fetch->timeout_ms);
        if (has_news)
            fetch->progress(fetch);
        return;
    }
    problem_set(&fetch->problem, PROBLEM_UPSTREAM_TIMEOUT,
                "the upstream sent nothing for %" PRId64 " ms (its timeoutMs)", fetch->timeout_ms);
    complete(fetch, CURLE_OK);
}

void fetch_start(struct fetch *fetch, const struct fetch_plan *plan)
{
    fetch->done = plan->done;
    fetch->progress = strcmp(plan->method, "HEAD") != 0 ? plan->progress : NULL;
    fetch->timeout_ms = plan->timeout_ms;
    fetch->active_at = loop_now();
    fetch->timer.fire = fetch_timer_fired;
    if (has_multi() && (fetch->easy = take_handle()) != NULL)
        LIST_INSERT_HEAD(&client.fetches, fetch, link);
    if (fetch->easy == NULL || !configure(fetch, plan) ||
        curl_multi_add_handle(client.multi, fetch->easy) != CURLM_OK)
        problem_no_memory(&fetch->problem);
    timer_start(&fetch->timer, fetch->problem.kind == PROBLEM_NONE ? plan->timeout_ms : 0);
}

void fetch_take(struct fetch *fetch)
{
    buf_free(&fetch->body);
    buffered_hold(&fetch->buffered, 0);
    if (!fetch->paused || fetch->easy == NULL)
        return;
    fetch->paused = false;
    fetch->active_at = loop_now();
    if (curl_easy_pause(fetch->easy, CURLPAUSE_CONT) == CURLE_OK)
        return;
    problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED, "the upstream's stream broke");
    timer_start(&fetch->timer, 0);
}

const char *fetch_header(const struct fetch *fetch, const char *name)
{
    return headers_find(&fetch->reply_headers, name);
}

void fetch_end(struct fetch *fetch)
{
    detach(fetch);
    free(fetch->headers);
    buf_free(&fetch->lines);
    buffered_hold(&fetch->buffered, 0);
    buf_free(&fetch->body);
    buf_free(&fetch->reply_headers);
    *fetch = (struct fetch){0};
}
