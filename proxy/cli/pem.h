/* The PEM files that `serve` is given. They are checked at the start, because the TLS libraries
 * would fail later, or not say why. */
#ifndef CORDON_PROXY_CLI_PEM_H
#define CORDON_PROXY_CLI_PEM_H

#include "journal/store/fault.h"
#include "proxy/http/server.h"

/* Reads a certificate chain and the key of its first certificate. The caller frees both buffers. */
MUST_USE bool pem_read_identity(const char *chain_path, const char *key_path,
                                struct server_identity *out, struct fault *fault);
/* Adds the first certificate's key in the form that `pinned_key` of struct remote takes. */
MUST_USE bool pem_read_pin(const char *chain_path, struct buf *pin, struct fault *fault);
/* Whether the file holds certificates, and can be read again when they are needed. */
MUST_USE bool pem_check_authorities(const char *path, struct fault *fault);

#endif
