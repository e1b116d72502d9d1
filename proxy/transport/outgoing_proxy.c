#include "proxy/transport/outgoing_proxy.h"

#include "proxy/http/address.h"
#include "proxy/transport/bridge_link.h"

#include <string.h>
#include <strings.h>

struct outgoing_proxy outgoing_proxy;

/* Whether the host is one of the names in the list, or below one. */
static bool is_among(const char *names, const char *host, size_t host_len)
{
    for (size_t len; *(names += strspn(names, ",.")) != '\0'; names += len) {
        len = strcspn(names, ",");
        if (len <= host_len && strncasecmp(host + host_len - len, names, len) == 0 &&
            (len == host_len || host[host_len - len - 1] == '.'))
            return true;
    }
    return false;
}

bool outgoing_proxy_takes(const char *url)
{
    const char *host;
    size_t len;

    if (outgoing_proxy.url == NULL || bridge_link_takes(url))
        return false;
    host = url_authority(url, &len);
    len = *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":/?");
    if (strncmp(host, "127.", 4) == 0 && strspn(host, "0123456789.") == len)
        return false;
    return !is_among("localhost,[::1]", host, len) &&
           !is_among(buf_text(&outgoing_proxy.exceptions), host, len);
}
