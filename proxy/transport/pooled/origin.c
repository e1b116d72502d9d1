#include "proxy/transport/pooled/origin.h"

#include "verifier/base/base64.h"

#include <curl/curl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    KEPT_MS = 60 * 1000 /* Both an unused origin and the result of a lookup. */
};

static void *origins; /* A tree of their `authority` members. */

static int compare(const void *left, const void *right)
{
    const struct authority *a = left, *b = right;

    if (a->len != b->len)
        return a->len < b->len ? -1 : 1;
    return memcmp(a->text, b->text, a->len);
}

static void set_addresses(struct origin *origin, struct addrinfo *addresses)
{
    if (origin->addresses != NULL)
        freeaddrinfo(origin->addresses);
    origin->addresses = addresses;
    for (origin->address_count = 0; addresses != NULL; addresses = addresses->ai_next)
        origin->address_count++;
}

/* At the end of the process, an origin that is being looked up is left to that thread. */
static void destroy(void *authority)
{
    struct origin *origin = CONTAINER_OF(authority, struct origin, authority);

    timer_stop(&origin->expiry);
    if (origin->lookup.running)
        return;
    set_addresses(origin, NULL);
    buf_free(&origin->host_header);
    buf_free(&origin->authorization);
    buf_free(&origin->host);
    curl_free(origin->port);
    free(origin);
}

static void expire(struct timer *timer)
{
    struct origin *origin = CONTAINER_OF(timer, struct origin, expiry);

    tdelete(&origin->authority, &origins, compare);
    destroy(&origin->authority);
}

void origin_hold(struct origin *origin)
{
    if (origin->users++ == 0)
        timer_stop(&origin->expiry);
}

void origin_release(struct origin *origin)
{
    if (--origin->users == 0)
        timer_start(&origin->expiry, KEPT_MS);
}

void origins_close(void)
{
    tdestroy(origins, destroy);
    origins = NULL;
}

static struct addrinfo *resolve(const struct origin *origin, int flags)
{
    const struct addrinfo hints = {.ai_flags = flags | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;

    return getaddrinfo(origin->host.data, origin->port, &hints, &found) == 0 ? found : NULL;
}

static void look_up(struct errand *errand)
{
    struct origin *origin = CONTAINER_OF(errand, struct origin, lookup);

    origin->found = resolve(origin, 0);
}

static void looked_up(struct errand *errand)
{
    struct origin *origin = CONTAINER_OF(errand, struct origin, lookup);
    struct enquirer *enquirer;

    set_addresses(origin, origin->found);
    origin->good_until = origin->found != NULL ? loop_now() + KEPT_MS : 0;
    LIST_FOREACH (enquirer, &origin->enquirers, link) {
        step_soon(enquirer->step);
        enquirer->step = NULL;
    }
    LIST_INIT(&origin->enquirers);
    origin_release(origin);
}

bool origin_look_up(struct origin *origin, struct enquirer *enquirer, struct timer *step)
{
    if (loop_now() < origin->good_until)
        return true;
    if (!origin->lookup.running) {
        if (!errand_start(&origin->lookup))
            return true;
        origin_hold(origin);
    }
    enquirer->step = step;
    LIST_INSERT_HEAD(&origin->enquirers, enquirer, link);
    return false;
}

void origin_stop_waiting(struct enquirer *enquirer)
{
    if (enquirer->step != NULL)
        LIST_REMOVE(enquirer, link);
    enquirer->step = NULL;
}

const struct addrinfo *origin_address(const struct origin *origin, size_t index)
{
    const struct addrinfo *address = origin->addresses;

    for (index %= origin->address_count; index > 0; index--)
        address = address->ai_next;
    return address;
}

/* Adds a part of the URL behind a prefix, if the URL has that part. */
static bool add_part(struct buf *out, const char *prefix, CURLU *url, CURLUPart part,
                     unsigned flags)
{
    char *text = NULL;
    const CURLUcode code = curl_url_get(url, part, &text, flags);

    out->failed |= code == CURLUE_OUT_OF_MEMORY;
    if (code == CURLUE_OK)
        buf_printf(out, "%s%s", prefix, text);
    curl_free(text);
    return code == CURLUE_OK;
}

static void read_credentials(struct origin *origin, CURLU *url)
{
    struct buf pair = {0};

    add_part(&pair, "", url, CURLUPART_USER, CURLU_URLDECODE);
    buf_add_text(&pair, ":");
    add_part(&pair, "", url, CURLUPART_PASSWORD, CURLU_URLDECODE);
    if (pair.len > 1) {
        buf_add_text(&origin->authorization, "Basic ");
        base64_add(&origin->authorization, pair.data, pair.len);
    }
    origin->authorization.failed |= pair.failed;
    buf_free(&pair);
}

/* Every name under "localhost" is this machine (RFC 6761), whatever a name server says. */
static void read_host(struct origin *origin, CURLU *url)
{
    static const char local[] = ".localhost";
    const struct buf *host = &origin->host_header;

    if (host->data[0] == '[') {
        buf_add(&origin->host, host->data + 1, host->len - 2);
        add_part(&origin->host, "%", url, CURLUPART_ZONEID, 0);
    } else if (host->len >= sizeof local &&
               strcasecmp(host->data + host->len - strlen(local), local) == 0) {
        buf_add_text(&origin->host, local + 1);
    } else {
        buf_add(&origin->host, host->data, host->len);
    }
}

/* libcurl parses the URL, so that it means the same on both transports. */
static bool parse(struct origin *origin)
{
    CURLU *url = curl_url();
    const bool ok =
        url != NULL && curl_url_set(url, CURLUPART_URL, origin->text, 0) == CURLUE_OK &&
        curl_url_get(url, CURLUPART_PORT, &origin->port, CURLU_DEFAULT_PORT) == CURLUE_OK &&
        add_part(&origin->host_header, "", url, CURLUPART_HOST, 0) && !origin->host_header.failed;

    if (ok) {
        read_host(origin, url);
        read_credentials(origin, url);
        add_part(&origin->host_header, ":", url, CURLUPART_PORT, CURLU_NO_DEFAULT_PORT);
    }
    curl_url_cleanup(url);
    return ok && !origin->host.failed && !origin->host_header.failed &&
           !origin->authorization.failed;
}

static struct origin *create(struct authority authority)
{
    struct origin *origin = calloc(1, sizeof *origin + authority.len + 1);

    if (origin == NULL)
        return NULL;
    origin->authority = authority;
    origin->authority.text = memcpy(origin->text, authority.text, authority.len);
    origin->expiry.fire = expire;
    origin->lookup.work = look_up;
    origin->lookup.done = looked_up;
    if (!parse(origin) || tsearch(&origin->authority, &origins, compare) == NULL) {
        destroy(&origin->authority);
        return NULL;
    }
    set_addresses(origin, resolve(origin, AI_NUMERICHOST));
    origin->good_until = origin->addresses != NULL ? INT64_MAX : 0;
    return origin;
}

struct origin *origin_of(const char *url, const char **rest)
{
    const size_t scheme = strlen("http://");
    const struct authority authority = {url, scheme + strcspn(url + scheme, "/?")};
    void **node = tfind(&authority, &origins, compare);
    struct origin *origin =
        node != NULL ? CONTAINER_OF(*node, struct origin, authority) : create(authority);

    *rest = url + authority.len;
    if (origin != NULL)
        origin_hold(origin);
    return origin;
}
