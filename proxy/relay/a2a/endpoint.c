#include "proxy/relay/a2a/endpoint.h"

#include "proxy/base/input.h"
#include "proxy/http/address.h"

#include <string.h>

/* The base URL stands for the agent's `url` as it is written. These two paths stand for that with a
 * final slash and without one, which many servers tell apart. */
#define WITH_SLASH "/~slash"
#define WITHOUT_SLASH "/~no-slash"

/* The length of a URL or a path up to its query, less a final slash. */
static size_t stem_length(const char *text)
{
    const size_t len = strcspn(text, "?");

    return len - (len > 0 && text[len - 1] == '/');
}

bool a2a_publish_endpoint(const char *url, const char *endpoint, bool is_rest, struct buf *out)
{
    const char *root = url_path(url), *below = url_path(endpoint), *query;
    const size_t stem = stem_length(root);
    struct buf path = {0};
    bool inside;

    if (strncmp(below, root, stem) != 0 || strchr("/?#", below[stem]) == NULL)
        return false;
    below += stem;
    query = below + strcspn(below, "?#");
    buf_add(&path, below, (size_t)(query - below));
    if ((inside = path_stays_inside(buf_text(&path), NULL, &(struct problem){0}))) {
        if (path.len > 1)
            buf_add_text(out, buf_text(&path));
        else if (is_rest || stem == 0 || (path.len == 1) == (root[stem] == '/'))
            buf_add_text(out, "/");
        else
            buf_add_text(out, path.len == 1 ? WITH_SLASH : WITHOUT_SLASH);
        /* The query of the agent's `url` goes with each request anyway, and may be a secret. */
        if (!is_rest && *query == '?' && strchr(root, '?') == NULL)
            buf_add(out, query, strcspn(query, "#"));
    }
    out->failed |= path.failed;
    buf_free(&path);
    return inside;
}

void a2a_resolve_endpoint(struct relayed *relayed, struct buf *url)
{
    /* An agent's base is published with a slash, which clients keep or add to. */
    while (relayed->path[0] == '/' && (relayed->path[1] == '/' || relayed->path[1] == '\0'))
        relayed->path++;
    if (strcmp(relayed->path, WITH_SLASH) == 0) {
        relayed->path = "/";
    } else if (strcmp(relayed->path, WITHOUT_SLASH) == 0) {
        buf_add(url, relayed->url, stem_length(relayed->url));
        buf_add_text(url, relayed->url + strcspn(relayed->url, "?"));
        relayed->url = buf_text(url);
        relayed->path = "";
    }
}

/* Some frameworks let a parameter of the query replace a member of the body. */
bool a2a_query_suits_rpc(const char *query)
{
    struct buf name = {0}, decoded = {0};
    bool suits = true;

    for (const char *at = query; suits && at != NULL; at = strpbrk(at, "&;")) {
        at += strspn(at, "&;");
        buf_clear(&name);
        buf_clear(&decoded);
        buf_add(&name, at, strcspn(at, "=&;"));
        path_decode(&decoded, buf_text(&name));
        suits = !name.failed && !decoded.failed && strlen(decoded.data) == decoded.len;
        for (const char *const *word = WORDS("method", "params", "message", "task", "config");
             suits && *word != NULL; word++)
            suits = strcasestr(decoded.data, *word) == NULL;
    }
    buf_free(&name);
    buf_free(&decoded);
    return suits;
}

/* A server that takes the request for REST after all must find no task in its path, and nothing to
 * act on in its body. */
bool a2a_path_suits_rpc(const char *end, struct span request)
{
    if (strchr(end, ':') == NULL || strpbrk(end, ";%\\") != NULL)
        return false;
    for (const char *const *word = WORDS("task", "card", ":cancel", ":subscribe"); *word != NULL;
         word++) {
        if (strcasestr(end, *word) != NULL)
            return false;
    }
    for (struct member member = {0}; span_next(request, &member);) {
        if (!span_key_is_among(member.key, WORDS("jsonrpc", "id", "method", "params")))
            return false;
    }
    return true;
}
