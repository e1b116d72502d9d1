/* The key that signs exports. Its file is read for each use, so a rotation needs no restart. */
#ifndef CORDON_PROXY_BASE_SIGNER_H
#define CORDON_PROXY_BASE_SIGNER_H

#include "journal/fault.h"
#include "verifier/key.h"

#define SIGNER_FILE "signing-key.pem"

/* Before any thread starts. Borrows both; `supplied` is a file to use in place of the folder's. */
void signer_choose(const char *folder, const char *supplied);
/* On any thread. Free the key whatever happens. */
MUST_USE bool signer_load(struct key *key, struct fault *fault);
/* For the loop: the key as of a second ago at most, or else the last that could be read, or NULL.
 */
const struct key *signer_current(void);

#endif
