/* Authenticated encryption, with OpenSSL's AES-256-GCM. Safe on any thread. */
#ifndef CORDON_PROXY_BASE_CIPHER_H
#define CORDON_PROXY_BASE_CIPHER_H

#include "verifier/base/buf.h"

struct cipher_key {
    uint8_t bytes[32];
};

/* Adds a random nonce, the encrypted bytes and the tag. The label is not stored: the result opens
 * only under the same one. Any failure is the buffer's error. */
void cipher_seal(const struct cipher_key *key, const char *label, const void *bytes, size_t len,
                 struct buf *out);
/* Adds the bytes that were sealed. False, with nothing added, if they do not authenticate. */
MUST_USE bool cipher_open(const struct cipher_key *key, const char *label, const void *sealed,
                          size_t len, struct buf *out);

#endif
