/* The admin token: from the environment, or else from the data folder, where it is made once. */
#ifndef CORDON_PROXY_CLI_ADMIN_TOKEN_H
#define CORDON_PROXY_CLI_ADMIN_TOKEN_H

#include "journal/fault.h"
#include "verifier/buf.h"

MUST_USE bool admin_token_read(const char *folder, struct buf *out, struct fault *fault);

#endif
