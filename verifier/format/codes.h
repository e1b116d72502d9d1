/* The file of --refusal-codes: one code a line, as its first column. */
#ifndef CORDON_VERIFIER_FORMAT_CODES_H
#define CORDON_VERIFIER_FORMAT_CODES_H

#include "verifier/format/header.h"

/* Starts zeroed. */
struct codes {
    struct names names; /* They point into `text`. */
    struct buf text;
    char error[240];
};

/* False, with the cause in `error`. Either way the caller frees the codes. */
MUST_USE bool codes_read(struct codes *codes, const char *path);
void codes_free(struct codes *codes);

#endif
