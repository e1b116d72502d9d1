#include "verifier/base/quote.h"

#include "verifier/base/digest.h"

#include <string.h>

struct quoted quote_bytes(const char *bytes, size_t len)
{
    struct quoted quoted = {0};
    size_t used = 0;

    for (size_t i = 0; i < len; i++) {
        uint8_t byte = (uint8_t)bytes[i];
        if (used + sizeof "\\xNN..." > sizeof quoted.text) {
            memcpy(quoted.text + used, "...", sizeof "...");
            break;
        }
        if (byte >= ' ' && byte <= '~') {
            quoted.text[used++] = (char)byte;
        } else {
            quoted.text[used++] = '\\';
            quoted.text[used++] = 'x';
            hex_format(&byte, 1, quoted.text + used);
            used += 2;
        }
    }
    return quoted;
}

struct quoted quote_text(const char *text)
{
    return quote_bytes(text, strlen(text));
}
