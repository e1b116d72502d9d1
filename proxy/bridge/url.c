#include "proxy/bridge/url.h"

#include "proxy/transport/bridge_link.h"

#include <ctype.h>

void bridge_url(const char *tool, struct buf *out)
{
    buf_add_text(out, BRIDGE_URL);
    for (const unsigned char *at = (const unsigned char *)tool; *at != '\0'; at++) {
        if (isalnum(*at) || *at == '-' || *at == '_')
            buf_add(out, at, 1);
        else
            buf_printf(out, "%%%02X", *at);
    }
}
