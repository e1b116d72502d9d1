/* Writing keys to a folder. */
#ifndef CORDON_PROXY_CLI_KEY_FILES_H
#define CORDON_PROXY_CLI_KEY_FILES_H

#include "proxy/base/signer.h"

#define SIGNING_KEY_FLAG(path)                                                                     \
    {                                                                                              \
        "--signing-key", "FILE", &flag_text, (path),                                               \
            .help = "an Ed25519 private key (PEM), in place of the data folder's"                  \
    }

MUST_USE bool key_file_write(const char *folder, const char *name, const struct key *key,
                             bool private, struct fault *fault);
/* Makes the folder a new signing key. */
MUST_USE bool key_file_make(const char *folder, struct fault *fault);
/* For a server: chooses the signer, makes its key if there is none, and checks it. */
MUST_USE bool key_file_prepare(const char *folder, const char *supplied, struct fault *fault);

#endif
