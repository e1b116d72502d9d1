/* The key that signs exports. It is read for each use, so a rotation needs no restart. */
#ifndef CORDON_PROXY_BASE_SIGNER_H
#define CORDON_PROXY_BASE_SIGNER_H

#include "journal/store/store.h"
#include "verifier/base/crypto.h"

#define SIGNER_FILE "signing-key.pem"

/* Before any thread starts. Borrows both; `supplied` is a file to use in place of the key that the
 * data folder or the shared store has. */
void signer_choose(const char *place, const char *supplied);
/* Whether it is the shared store's. */
bool signer_is_stored(void);
/* On any thread. Only a stored key needs the store. Free the key whatever happens. */
MUST_USE bool signer_load(struct key *key, struct store *store, struct fault *fault);
/* The loop cannot read a stored key, and is handed it. Takes the key, which may be empty. */
void signer_adopt(struct key *key);
/* For the loop: the key as of a second ago at most, or else the last that could be read, or NULL.
 */
const struct key *signer_current(void);
/* Makes the signature that key_sign makes, but with libsodium, which takes well under half of
 * OpenSSL's time on a short message. False for a NULL key. */
MUST_USE bool signer_sign(const struct key *key, const void *bytes, size_t len,
                          uint8_t signature[SIGNATURE_BYTES]);

#endif
