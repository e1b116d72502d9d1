/* Giving a data folder or a shared store its content key. */
#ifndef CORDON_PROXY_CLI_CONTENT_KEY_FILE_H
#define CORDON_PROXY_CLI_CONTENT_KEY_FILE_H

#include "proxy/base/content_key.h"

#define CONTENT_KEY_FLAG(path)                                                                     \
    {                                                                                              \
        "--content-key", "FILE", &flag_text, (path),                                               \
            .help = "the secret that encrypts agents' text, in place of the store's own"           \
    }

/* Writes the secret to the shared store, or if that is NULL to the folder, unless it has one. */
MUST_USE bool content_secret_keep(const char *folder, struct store *store, const struct buf *secret,
                                  struct fault *fault);
/* For a server: makes the place's secret if it has none and none is supplied, and loads the key. */
MUST_USE bool content_key_prepare(const char *place, const char *supplied, struct fault *fault);

#endif
