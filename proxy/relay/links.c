#include "proxy/relay/links.h"

#include "proxy/http/address.h"

#include <string.h>
#include <strings.h>

/* Where the link's path begins, or NULL if it is relative or leads to another server. A server
 * behind a balancer often gets its own scheme wrong, so that is not compared. */
static const char *path_at_upstream(const char *url, const char *link)
{
    size_t own_len, len;
    const char *own = url_authority(url, &own_len), *host;

    if (link[0] == '/')
        return link[1] != '/' ? link : NULL;
    if (strncasecmp(link, "http://", 7) != 0 && strncasecmp(link, "https://", 8) != 0)
        return NULL;
    host = url_authority(link, &len);
    return len == own_len && strncasecmp(host, own, len) == 0 ? host + len : NULL;
}

/* Whether the url's query has a parameter that starts with these bytes and ends its name or its
 * value there. */
static bool has_parameter(const char *url, const char *start, size_t len)
{
    for (const char *at = strchr(url, '?'); at != NULL; at = strchr(at, '&')) {
        if (strncmp(++at, start, len) == 0 && strchr("=&", at[len]) != NULL)
            return true;
    }
    return false;
}

/* The query of the upstream's url may hold a key, and a link to the next page often repeats it.
 * It goes with each request anyway. In a link that is not rewritten, a name may mean something
 * else, so the value must be the same too. */
static void add_without_own_query(const char *url, const char *link, bool is_rewritten,
                                  struct buf *out)
{
    const char *at = link + strcspn(link, "?#"), *separator = "?";

    buf_add(out, link, (size_t)(at - link));
    for (size_t len; *at == '?' || *at == '&'; at += len) {
        len = strcspn(++at, "&#");
        if (has_parameter(url, at, is_rewritten ? strcspn(at, "=&#") : len))
            continue;
        buf_add_text(out, separator);
        buf_add(out, at, len);
        separator = "&";
    }
    buf_add_text(out, at);
}

static void add_link(const struct relayed *relayed, const char *link, struct buf *out)
{
    const struct call *call = relayed->call;
    const char *path = path_at_upstream(relayed->upstream.url, link);
    const char *base = url_path(relayed->upstream.url), *own;
    size_t base_len = strcspn(base, "?"), own_len;

    while (base_len > 0 && base[base_len - 1] == '/')
        base_len--;
    if (path == NULL || strncmp(path, base, base_len) != 0 ||
        strchr("/?#", path[base_len]) == NULL) {
        add_without_own_query(relayed->upstream.url, link, false, out);
        return;
    }
    own = address_url(&own_len);
    buf_add(out, own, own_len);
    buf_add(out, call->request->path, strlen(call->request->path) - strlen(call->path.rest));
    add_without_own_query(relayed->upstream.url, path + base_len, true, out);
}

/* Each link of a Link header stands between angle brackets. Many short ones would grow far, so
 * the rewriting ends once the list is too large to be sent. */
static void add_links(const struct relayed *relayed, const char *value, struct buf *out)
{
    struct buf link = {0};

    for (const char *open, *close; out->len < SMALL_BYTES && (open = strchr(value, '<')) != NULL &&
                                   (close = strchr(++open, '>')) != NULL;
         value = close) {
        buf_add(out, value, (size_t)(open - value));
        buf_clear(&link);
        buf_add(&link, open, (size_t)(close - open));
        add_link(relayed, buf_text(&link), out);
        out->failed |= link.failed;
    }
    buf_add_text(out, value);
    buf_free(&link);
}

void links_add_header(const struct relayed *relayed, struct header_field field, struct buf *out)
{
    if (!headers_listed(WORDS("Link", "Location", "Content-Location", "Operation-Location"),
                        field.name)) {
        headers_add(out, field.name, field.value);
        return;
    }
    buf_add(out, field.name, strlen(field.name) + 1);
    (strcasecmp(field.name, "Link") == 0 ? add_links : add_link)(relayed, field.value, out);
    buf_add(out, "", 1);
}
