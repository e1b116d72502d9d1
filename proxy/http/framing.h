/* Where a body ends, by the headers of a request or a reply. Whatever another reader of HTTP might
 * take differently is ambiguous. */
#ifndef CORDON_PROXY_HTTP_FRAMING_H
#define CORDON_PROXY_HTTP_FRAMING_H

#include <stdbool.h>
#include <stdint.h>

struct framing {
    bool given;
    bool chunked;
    bool ambiguous;
    int64_t length;
};

void framing_note(struct framing *framing, const char *name, const char *value);

#endif
