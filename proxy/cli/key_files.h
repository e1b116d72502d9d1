/* Writing keys to a folder, or to a shared store. */
#ifndef CORDON_PROXY_CLI_KEY_FILES_H
#define CORDON_PROXY_CLI_KEY_FILES_H

#include "proxy/base/signer.h"

#define SIGNING_KEY_FLAG(path)                                                                     \
    {                                                                                              \
        "--signing-key", "FILE", &flag_text, (path),                                               \
            .help = "an Ed25519 private key (PEM), in place of the store's own"                    \
    }

MUST_USE bool key_file_write(const char *folder, const char *name, const struct key *key,
                             bool private, struct fault *fault);
/* Gives a shared store the key that is a fact of this kind: without `replace`, only if it has none.
 */
MUST_USE bool key_text_store(struct store *store, const char *kind, const struct buf *text,
                             bool replace, struct fault *fault);
/* The same for its signing key. */
MUST_USE bool key_store(struct store *store, const struct key *key, bool replace,
                        struct fault *fault);
/* Makes a new signing key: in the store, or if that is NULL in the folder. */
MUST_USE bool key_file_make(const char *folder, struct store *store, struct fault *fault);
/* For a server: chooses the signer, makes its key if there is none, and checks it. */
MUST_USE bool key_file_prepare(const char *place, const char *supplied, struct fault *fault);

#endif
