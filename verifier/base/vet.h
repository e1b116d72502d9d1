/* Vets untrusted JSON, so that a lenient parser behind it cannot read it in a second way. */
#ifndef CORDON_VERIFIER_BASE_VET_H
#define CORDON_VERIFIER_BASE_VET_H

#include "verifier/base/base.h"

struct vet_error {
    enum {
        VET_SYNTAX,    /* Not RFC 8259 JSON in UTF-8. */
        VET_AMBIGUOUS, /* A repeated key, a lone surrogate, or a NUL where none may be. */
        VET_TOO_DEEP,
        VET_NO_MEMORY,
    } kind;
    char detail[200]; /* The cause, with line and column. Printable ASCII. */
};

struct vet_options {
    unsigned max_depth;
    bool nul_in_values;   /* Lets \u0000 stand in a string value. It never may in a key. */
    bool lone_surrogates; /* Lets half of a character stand, as JavaScript can write it. */
};

/* True when the text is exactly one JSON value. A leading byte order mark is skipped. */
MUST_USE bool json_vet(const char *text, size_t len, struct vet_options options,
                       struct vet_error *error);
/* True when the bytes are well-formed UTF-8. */
bool utf8_is_valid(const char *bytes, size_t len);

#endif
