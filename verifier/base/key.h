/* Ed25519 keys. */
#ifndef CORDON_VERIFIER_BASE_KEY_H
#define CORDON_VERIFIER_BASE_KEY_H

#include "verifier/base/buf.h"
#include "verifier/base/digest.h"

enum {
    KEY_BYTES = 32,
    KEY_ID_SIZE = 33, /* With the NUL. */
    SIGNATURE_BYTES = 64,
};

/* Starts zeroed. */
struct key {
    struct evp_pkey_st *pkey;
    uint8_t public[KEY_BYTES];
    char id[KEY_ID_SIZE]; /* The first 32 hex digits of the digest of `public`. */
};

/* The keys that an auditor trusts. */
struct keys {
    const struct key *items;
    size_t count;
};

/* From PEM. NULL, or else what is wrong with the text. */
MUST_USE const char *key_read(struct key *key, const struct buf *pem, bool private);
MUST_USE bool key_of_public(struct key *key, const uint8_t public[KEY_BYTES]);
MUST_USE bool key_make(struct key *key);
void key_write(const struct key *key, bool private, struct buf *pem);
void key_free(struct key *key);

MUST_USE bool key_sign(const struct key *key, const void *bytes, size_t len,
                       uint8_t signature[SIGNATURE_BYTES]);
MUST_USE bool key_verifies(const struct key *key, const void *bytes, size_t len,
                           const uint8_t signature[SIGNATURE_BYTES]);

#endif
