/* The key that signs exports, as the routes read it. */
#ifndef CORDON_PROXY_API_SIGNING_KEY_H
#define CORDON_PROXY_API_SIGNING_KEY_H

#include "proxy/base/signer.h"

/* On a worker. Why the key cannot be read goes to the log, and not to whoever asks. */
MUST_USE bool signing_key_load(struct key *key, struct store *store, struct fault *fault);

#endif
