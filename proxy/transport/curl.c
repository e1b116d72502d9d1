#include "proxy/transport/curl.h"

#include "proxy/http/headers.h"
#include "proxy/transport/authorities.h"
#include "proxy/transport/bridge_link.h"
#include "proxy/transport/curl_sockets.h"
#include "proxy/transport/outgoing_proxy.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    SLOW_UPLOAD_BYTES = 16 * 1024, /* Less leaves in one write, and needs no watching. */
};

/* One block, with the list of headers and then its text at the end. libcurl only reads that. */
struct transfer {
    struct fetch *fetch;
    CURL *easy; /* NULL once libcurl has let go of it. */
    struct timer launch;
    bool awaits_authorities;
    int64_t uploaded;
    LIST_ENTRY(transfer) link; /* While it has `easy`. */
    struct curl_slist headers[];
};

static struct {
    CURLM *multi;
    struct timer timer;
    CURL *spare[256]; /* Making a handle costs more than using one. */
    size_t spare_count;
    LIST_HEAD(, transfer) transfers;
} client;

static void detach(struct transfer *transfer)
{
    if (transfer->easy == NULL)
        return;
    LIST_REMOVE(transfer, link);
    timer_stop(&transfer->launch);
    curl_multi_remove_handle(client.multi, transfer->easy);
    curl_easy_setopt(transfer->easy, CURLOPT_NOPROGRESS, 1L);
    if (client.spare_count < COUNT_OF(client.spare) && !transfer->fetch->paused)
        client.spare[client.spare_count++] = transfer->easy;
    else
        curl_easy_cleanup(transfer->easy);
    transfer->easy = NULL;
}

static void complete(struct fetch *fetch, CURLcode result)
{
    long tunnel = 0;

    if (fetch->proxied && result != CURLE_OK)
        curl_easy_getinfo(((struct transfer *)fetch->transfer)->easy, CURLINFO_HTTP_CONNECTCODE,
                          &tunnel);
    if (tunnel >= 300)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED, PROXY_REFUSED, tunnel);
    if (fetch->proxied &&
        (result == CURLE_COULDNT_CONNECT || result == CURLE_COULDNT_RESOLVE_PROXY))
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "the outgoing proxy (--upstream-proxy) cannot be reached");
    if (result == CURLE_PEER_FAILED_VERIFICATION)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED,
                    "the upstream's certificate has expired, names another host or is from an "
                    "authority that the proxy does not trust (--ca-file)");
    /* This is libcurl's general text for the error. Its detailed one would name an address. */
    if (result != CURLE_OK)
        problem_set(&fetch->problem, PROBLEM_UPSTREAM_FAILED, "the upstream gave no answer: %s",
                    curl_easy_strerror(result));
    fetch_complete(fetch);
}

/* After running out of memory, libcurl has lost track of some transfer, and its table of sockets
 * may crash it (7.88). So every transfer fails, and the next one gets a new multi handle. */
static void start_afresh(void)
{
    struct transfer *transfer;

    while ((transfer = LIST_FIRST(&client.transfers)) != NULL) {
        detach(transfer);
        fetch_fail_soon(transfer->fetch, PROBLEM_NO_MEMORY, NO_MEMORY_DETAIL);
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
        sockets_note_done(message->easy_handle);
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

/* One transfer begins in each step, since a handshake begins with it. */
static void launch(struct timer *timer)
{
    struct transfer *transfer = CONTAINER_OF(timer, struct transfer, launch);

    if (curl_multi_add_handle(client.multi, transfer->easy) != CURLM_OK)
        fetch_fail_soon(transfer->fetch, PROBLEM_NO_MEMORY, NO_MEMORY_DETAIL);
    else
        drive(CURL_SOCKET_TIMEOUT, 0);
}

static void launch_waiting(void)
{
    struct transfer *transfer;

    LIST_FOREACH (transfer, &client.transfers, link) {
        if (transfer->awaits_authorities)
            step_soon(&transfer->launch);
        transfer->awaits_authorities = false;
    }
}

bool curl_transport_open(const char *ca_file)
{
    authorities_open(ca_file, launch_waiting);
    return has_multi();
}

void curl_transport_close(void)
{
    while (client.spare_count > 0)
        curl_easy_cleanup(client.spare[--client.spare_count]);
    if (client.multi != NULL)
        curl_multi_cleanup(client.multi);
    sockets_close();
    authorities_close();
    timer_stop(&client.timer);
}

bool fetch_library_open(const char **why_not)
{
    CURLcode code = curl_global_init(CURL_GLOBAL_DEFAULT);

    *why_not = curl_easy_strerror(code);
    return code == CURLE_OK;
}

void fetch_library_close(void)
{
    curl_global_cleanup();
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

/* libcurl would send a request again, silently, when a reused connection closes with no answer. */
static int before_sending(void *context, char *ip, char *local_ip, int port, int local_port)
{
    struct fetch *fetch = context;
    long connects = 0;

    (void)ip;
    (void)local_ip;
    (void)port;
    (void)local_port;
    curl_easy_getinfo(((struct transfer *)fetch->transfer)->easy, CURLINFO_NUM_CONNECTS, &connects);
    return fetch_may_send(fetch, connects == 0) ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

static size_t on_header(char *line, size_t size, size_t len, void *context)
{
    struct fetch *fetch = context;
    const char *colon = memchr(line, ':', len);
    size_t blank = 0;
    long status = 0;

    (void)size;
    fetch->heard = true;
    if (colon != NULL)
        return fetch_got_header(fetch, line, (size_t)(colon - line), colon + 1,
                                (size_t)(line + len - colon - 1))
                   ? len
                   : 0;
    while (blank < len && (unsigned char)line[blank] <= ' ')
        blank++;
    if (blank < len)
        return len;
    curl_easy_getinfo(((struct transfer *)fetch->transfer)->easy, CURLINFO_RESPONSE_CODE, &status);
    return fetch_got_head(fetch, (unsigned)status) ? len : 0;
}

static size_t on_body(char *bytes, size_t size, size_t len, void *fetch)
{
    (void)size;
    if (!fetch_has_room(fetch))
        return CURL_WRITEFUNC_PAUSE;
    return fetch_got_body(fetch, bytes, len) ? len : 0;
}

static int on_progress(void *context, curl_off_t expected, curl_off_t received, curl_off_t total,
                       curl_off_t uploaded)
{
    struct transfer *transfer = context;

    (void)expected;
    (void)received;
    (void)total;
    if (uploaded > transfer->uploaded)
        fetch_note_activity(transfer->fetch);
    transfer->uploaded = uploaded;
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
        curl_easy_setopt(easy, CURLOPT_NOPROXY, "") != CURLE_OK ||
        curl_easy_setopt(easy, CURLOPT_USERAGENT, USER_AGENT) != CURLE_OK ||
        curl_easy_setopt(easy, CURLOPT_ACCEPT_ENCODING, "identity") != CURLE_OK ||
        !authorities_adopt(easy)) {
        curl_easy_cleanup(easy);
        return NULL;
    }
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    /* Without this, cancelling a transfer waits for its name to be resolved. */
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
#endif
    curl_easy_setopt(easy, CURLOPT_SSLVERSION, (long)CURL_SSLVERSION_TLSv1_2);
    sockets_adopt(easy);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, before_sending);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, on_progress);
    return easy;
}

/* To libcurl, "Name: " switches off a header that it would add, and "Name;" is an empty one. */
static struct transfer *new_transfer(struct fetch *fetch)
{
    struct transfer *transfer;
    struct curl_slist *item;
    size_t count = 0;
    char *text;

    headers_add(&fetch->headers, "Expect", "");
    if (headers_find(&fetch->headers, "Content-Type") == NULL)
        headers_add(&fetch->headers, "Content-Type", "");
    for (struct header_field field = {0}; headers_next(&fetch->headers, &field);)
        count++;
    transfer = malloc(sizeof *transfer + count * (sizeof *item + 1) + fetch->headers.len);
    if (transfer == NULL)
        return NULL;
    *transfer = (struct transfer){.fetch = fetch, .launch.fire = launch};
    text = (char *)(transfer->headers + count);
    item = transfer->headers;
    for (struct header_field field = {0}; headers_next(&fetch->headers, &field); item++) {
        const bool empty = *field.value == '\0' && !fetch_header_is_off(field.name, field.value);

        *item = (struct curl_slist){text, --count > 0 ? item + 1 : NULL};
        text = stpcpy(stpcpy(stpcpy(text, field.name), empty ? ";" : ": "), field.value) + 1;
    }
    return transfer;
}

static bool configure(struct transfer *transfer, const struct fetch_plan *plan)
{
    CURL *easy = transfer->easy;
    bool head = strcmp(plan->method, "HEAD") == 0;

    curl_easy_setopt(easy, CURLOPT_HTTPGET, 1L);
    curl_easy_setopt(easy, CURLOPT_NOBODY, (long)head);
    if (fetch_plan_has_body(plan)) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)plan->body->len);
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, buf_text(plan->body));
    }
    curl_easy_setopt(easy, CURLOPT_FRESH_CONNECT, (long)transfer->fetch->repeated);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, &transfer->headers[0]);
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer->fetch);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer->fetch);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer->fetch);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer->fetch);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, transfer);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, (long)(plan->body->len < SLOW_UPLOAD_BYTES));
    if (outgoing_proxy.url != NULL &&
        curl_easy_setopt(easy, CURLOPT_PROXY, transfer->fetch->proxied ? outgoing_proxy.url : "") !=
            CURLE_OK)
        return false;
    return curl_easy_setopt(easy, CURLOPT_CUSTOMREQUEST, plan->method) == CURLE_OK &&
           curl_easy_setopt(easy, CURLOPT_ABSTRACT_UNIX_SOCKET,
                            bridge_link_takes(plan->url->data) ? bridge_link_socket() : NULL) ==
               CURLE_OK &&
           curl_easy_setopt(easy, CURLOPT_URL, plan->url->data) == CURLE_OK;
}

static bool start(struct fetch *fetch, const struct fetch_plan *plan)
{
    struct transfer *transfer = fetch->transfer = new_transfer(fetch);

    if (transfer == NULL || fetch->headers.failed || !has_multi() ||
        (transfer->easy = take_handle()) == NULL)
        return false;
    LIST_INSERT_HEAD(&client.transfers, transfer, link);
    if (!configure(transfer, plan))
        return false;
    transfer->awaits_authorities =
        strncasecmp(plan->url->data, "https:", 6) == 0 && authorities_are_awaited();
    if (!transfer->awaits_authorities)
        step_soon(&transfer->launch);
    return true;
}

static void resume(struct fetch *fetch)
{
    const struct transfer *transfer = fetch->transfer;

    if (transfer->easy != NULL && curl_easy_pause(transfer->easy, CURLPAUSE_CONT) != CURLE_OK)
        fetch_fail_soon(fetch, PROBLEM_UPSTREAM_FAILED, "the upstream's stream broke");
}

static void cancel(struct fetch *fetch)
{
    if (fetch->transfer != NULL)
        detach(fetch->transfer);
    free(fetch->transfer);
}

const struct transport curl_transport = {start, resume, cancel};
