/* SHA-256 digests, and their written form: "sha256:" and 64 lower-case hex digits. */
#ifndef CORDON_VERIFIER_BASE_DIGEST_H
#define CORDON_VERIFIER_BASE_DIGEST_H

#include "verifier/base/base.h"

enum {
    DIGEST_BYTES = 32,
    DIGEST_PREFIX_LEN = 7,
    DIGEST_TEXT_SIZE = 72, /* With the NUL. */
};

struct digest {
    uint8_t bytes[DIGEST_BYTES];
};

/* Safe on any thread. Allocates nothing and cannot fail. */
struct digest digest_of(const void *bytes, size_t len);

/* The same for bytes that come in pieces. */
struct hasher {
    uint64_t state[16];
};

void hasher_start(struct hasher *hasher);
void hasher_add(struct hasher *hasher, const void *bytes, size_t len);
struct digest hasher_end(struct hasher *hasher);

bool digest_equal(const struct digest *a, const struct digest *b);
/* Byte order, with the signature that qsort and bsearch take. */
int digest_compare(const void *a, const void *b);
/* Returns `text`. */
char *digest_format(const struct digest *digest, char text[DIGEST_TEXT_SIZE]);
MUST_USE bool digest_parse(const char *text, size_t len, struct digest *out);
/* Writes 2 * len lower-case hex digits and a NUL. */
void hex_format(const uint8_t *bytes, size_t len, char *text);

#endif
