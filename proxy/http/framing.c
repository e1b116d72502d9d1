#include "proxy/http/framing.h"

#include "proxy/base/text.h"

#include <string.h>
#include <strings.h>

/* Also for a longer name: libmicrohttpd adds a folded line to the name, not to the value. */
static bool is_named(struct framing *framing, const char *name, const char *wanted)
{
    size_t len = strlen(wanted);

    if (strncasecmp(name, wanted, len) != 0)
        return false;
    framing->ambiguous |= framing->given || name[len] != '\0';
    framing->given = true;
    return true;
}

void framing_note(struct framing *framing, const char *name, const char *value)
{
    if (strpbrk(name, " \t\r") != NULL || strchr(value, '\r') != NULL) {
        framing->ambiguous = true;
    } else if (is_named(framing, name, "Content-Length")) {
        framing->ambiguous |= !text_to_count(value, &framing->length);
    } else if (is_named(framing, name, "Transfer-Encoding")) {
        framing->chunked = true;
        framing->ambiguous |= strcasecmp(value, "chunked") != 0;
    }
}
