/* The format's times, YYYY-MM-DDTHH:MM:SSZ, as seconds since 1970. */
#ifndef CORDON_VERIFIER_BASE_INSTANT_H
#define CORDON_VERIFIER_BASE_INSTANT_H

#include "verifier/base/base.h"

enum {
    INSTANT_TEXT_SIZE = 21 /* With the NUL. */
};

/* False unless the text names a real instant in the years 0001 to 9999. */
MUST_USE bool instant_parse(const char *text, size_t len, int64_t *out);
/* Returns `text`. An instant outside those years is written as one that instant_parse refuses. */
char *instant_format(int64_t instant, char text[INSTANT_TEXT_SIZE]);

#endif
