/* The key under which the store keeps agents' text: what vouches for destinations, and the keys of
 * kept content. It is the digest of a secret, less the white space around that. */
#ifndef CORDON_PROXY_BASE_CONTENT_KEY_H
#define CORDON_PROXY_BASE_CONTENT_KEY_H

#include "journal/store/store.h"
#include "proxy/base/cipher.h"

#define CONTENT_KEY_FILE "content-key"

/* Reads the secret from the file `supplied`, or if that is NULL from the data folder or the shared
 * store at `place`. Only a shared store needs `store`. */
MUST_USE bool content_secret_read(const char *place, const char *supplied, struct store *store,
                                  struct buf *out, struct fault *fault);
/* Reads the secret in the same way, and makes it the key. Call it before anything uses the key. */
MUST_USE bool content_key_load(const char *place, const char *supplied, struct store *store,
                               struct fault *fault);
const struct cipher_key *content_key(void);

#endif
