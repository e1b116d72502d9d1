#include "proxy/http/address.h"

#include <string.h>
#include <strings.h>

struct buf address_allowed_origins;

static const char *public_url = "";

void address_set(const char *url)
{
    public_url = url;
}

const char *address_url(size_t *len)
{
    for (*len = strlen(public_url); *len > 0 && public_url[*len - 1] == '/';)
        --*len;
    return public_url;
}

const char *url_path(const char *url)
{
    const char *at = strstr(url, "://");

    at = at != NULL ? at + 3 : url;
    return at + strcspn(at, "/?#");
}

const char *url_authority(const char *url, size_t *len)
{
    const char *end = url_path(url), *at = end;

    while (at > url && at[-1] != '/' && at[-1] != '@')
        at--;
    *len = (size_t)(end - at);
    return at;
}

static bool is_allowed(const char *origin)
{
    const char *at = buf_text(&address_allowed_origins);

    for (size_t len; *at != '\0'; at += len + (at[len] == ',')) {
        len = strcspn(at, ",");
        if (strlen(origin) == len && strncasecmp(origin, at, len) == 0)
            return true;
    }
    return false;
}

bool address_trusts(const char *origin)
{
    static const char *const loopback[] = {"localhost", "127.0.0.1", "[::1]"};
    size_t own = (size_t)(url_path(public_url) - public_url), len;
    const char *host = url_authority(origin, &len);

    if (strlen(origin) > MOST_ORIGIN_BYTES)
        return false;
    for (size_t i = 0; i < COUNT_OF(loopback); i++) {
        size_t name = strlen(loopback[i]);

        if (strncasecmp(host, loopback[i], name) == 0 && (name == len || host[name] == ':'))
            return true;
    }
    return (strlen(origin) == own && strncasecmp(origin, public_url, own) == 0) ||
           is_allowed(origin);
}
