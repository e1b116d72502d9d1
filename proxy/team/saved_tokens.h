/* The tokens that `cordon up` and `cordon apply` were given by the server, which shows each once.
 * The data folder keeps them in a file that only its owner can read:
 *
 *     {"ALIAS": {"defence": "...", "auditor": "...", "agents": {"NAME": "..."}}}
 *
 * Each function that fails adds one sentence to `error`, which holds no token. */
#ifndef CORDON_PROXY_TEAM_SAVED_TOKENS_H
#define CORDON_PROXY_TEAM_SAVED_TOKENS_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

#define SAVED_TOKENS_FILE "tokens.json"

/* Sets *tokens to a team's object, which the caller deletes, or to NULL if none is saved. */
MUST_USE bool saved_tokens_read(const char *folder, const char *alias, cJSON **tokens,
                                struct buf *error);
/* Makes the folder, and checks that tokens can be saved there. It changes no saved token. */
MUST_USE bool saved_tokens_prepare(const char *folder, struct buf *error);
/* Saves the member "tokens" of the server's answer. Those of a new team, which has a defence token,
 * replace the alias's, and the old ones move to "ALIAS.previous". Otherwise they join the team's.
 */
MUST_USE bool saved_tokens_add(const char *folder, const char *alias, const cJSON *tokens,
                               struct buf *error);

#endif
