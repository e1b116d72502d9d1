/* The admin token: from the environment, or else from the data folder, where it is made once. And
 * its lesser twin, which opens only the metrics. */
#ifndef CORDON_PROXY_CLI_ADMIN_TOKEN_H
#define CORDON_PROXY_CLI_ADMIN_TOKEN_H

#include "journal/store/fault.h"
#include "verifier/base/buf.h"

#define ADMIN_TOKEN_FILE "admin-token"

/* Whether the environment has it. */
bool admin_token_is_given(void);
MUST_USE bool admin_token_read(const char *folder, struct buf *out, struct fault *fault);
/* The same for a client of that server, which makes no file. */
MUST_USE bool admin_token_find(const char *folder, struct buf *out, struct fault *fault);
/* Any token, from a variable. Adds nothing when that is not set. */
MUST_USE bool token_from_variable(const char *variable, struct buf *out, struct fault *fault);
/* From the environment. Adds nothing when it is not set. */
MUST_USE bool metrics_token_read(const char *admin, struct buf *out, struct fault *fault);

#endif
