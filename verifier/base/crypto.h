/* All the cryptography that the verifier uses: SHA-256, HMAC-SHA256 and Ed25519. Only crypto*.c
 * know of OpenSSL, so a port to another library replaces those files. */
#ifndef CORDON_VERIFIER_BASE_CRYPTO_H
#define CORDON_VERIFIER_BASE_CRYPTO_H

#include "verifier/base/buf.h"

enum {
    DIGEST_BYTES = 32,
    KEY_BYTES = 32,
    KEY_ID_SIZE = 33, /* With the NUL. */
    SIGNATURE_BYTES = 64,
};

struct digest {
    uint8_t bytes[DIGEST_BYTES];
};

/* Safe on any thread. Allocates nothing and cannot fail. */
struct digest digest_of(const void *bytes, size_t len);

/* A hasher gives the digest of bytes that come in pieces. A copy of one goes on by itself. */
struct hasher {
    uint64_t state[16];
};

void hasher_start(struct hasher *hasher);
void hasher_add(struct hasher *hasher, const void *bytes, size_t len);
struct digest hasher_end(struct hasher *hasher);

/* An HMAC-SHA256 under way. It starts zeroed, and keeps its error as a buf does. */
struct hmac {
    void *context;
    bool failed;
};

MUST_USE bool hmac_start(struct hmac *hmac, const void *key, size_t len);
void hmac_add(struct hmac *hmac, const void *bytes, size_t len);
MUST_USE bool hmac_end(struct hmac *hmac, struct digest *out);
void hmac_free(struct hmac *hmac);

/* An Ed25519 key. It starts zeroed. */
struct key {
    void *pkey; /* The library's own key, or NULL while there is none. */
    uint8_t public[KEY_BYTES];
    char id[KEY_ID_SIZE]; /* The first 32 hex digits of the digest of `public`. */
};

/* The keys that an auditor trusts. */
struct keys {
    const struct key *items;
    size_t count;
    /* There are none, and all but the operator's signatures is to be checked. No file then has a
     * signer. cordon-verify never sets this. */
    bool waived;
};

/* Reads a key from PEM. Returns NULL, or else what is wrong with the text. */
MUST_USE const char *key_read(struct key *key, const struct buf *pem, bool private);
MUST_USE bool key_of_public(struct key *key, const uint8_t public[KEY_BYTES]);
MUST_USE bool key_make(struct key *key);
void key_write(const struct key *key, bool private, struct buf *pem);
void key_free(struct key *key);

MUST_USE bool key_sign(const struct key *key, const void *bytes, size_t len,
                       uint8_t signature[SIGNATURE_BYTES]);
MUST_USE bool key_verifies(const struct key *key, const void *bytes, size_t len,
                           const uint8_t signature[SIGNATURE_BYTES]);

/* Gives a message's next piece, which is empty at the end. False if it cannot be read. */
typedef bool piece_reader(void *context, const void **bytes, size_t *len);

enum signature_status {
    SIGNATURE_BAD, /* Or a piece could not be read. */
    SIGNATURE_GOOD,
    SIGNATURE_UNCHECKED, /* The library could not do the check. */
};

/* The same check as key_verifies, of a message that is read once and is never whole in memory. A
 * bad signature may be found before any piece is read. A port must feed the pieces to the SHA-512
 * inside its library's own Ed25519, as crypto_pieces.c does. */
MUST_USE enum signature_status key_verifies_pieces(const struct key *key, piece_reader *next,
                                                   void *context,
                                                   const uint8_t signature[SIGNATURE_BYTES]);

/* Compares in a time that does not depend on the bytes. */
bool secret_equal(const void *a, const void *b, size_t len);
void secret_wipe(void *bytes, size_t len);

/* A program that embeds the verifier may use the same library. The errors that the library queues
 * between these two calls are dropped, so that the program never finds them. */
void crypto_errors_mark(void);
void crypto_errors_drop(void);

#endif
