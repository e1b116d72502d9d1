/* Comparing SHA-256 digests, and their written form: "sha256:" and 64 lower-case hex digits. */
#ifndef CORDON_VERIFIER_BASE_DIGEST_H
#define CORDON_VERIFIER_BASE_DIGEST_H

#include "verifier/base/crypto.h"

enum {
    DIGEST_PREFIX_LEN = 7,
    DIGEST_TEXT_SIZE = 72, /* With the NUL. */
};

bool digest_equal(const struct digest *a, const struct digest *b);
/* Byte order, with the signature that qsort and bsearch take. */
int digest_compare(const void *a, const void *b);
/* Returns `text`. */
char *digest_format(const struct digest *digest, char text[DIGEST_TEXT_SIZE]);
MUST_USE bool digest_parse(const char *text, size_t len, struct digest *out);
/* Writes 2 * len lower-case hex digits and a NUL. */
void hex_format(const uint8_t *bytes, size_t len, char *text);

#endif
