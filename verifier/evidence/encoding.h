/* An encoding is never a denial. A shell, an editor or git may save a file anew on its way to the
 * auditor, and that says nothing against its signer. So once a file has failed a check, these look
 * for the marks of that. Each returns NULL, or else why there is no verdict. */
#ifndef CORDON_VERIFIER_EVIDENCE_ENCODING_H
#define CORDON_VERIFIER_EVIDENCE_ENCODING_H

#include "verifier/base/digest.h"
#include "verifier/base/source.h"

/* For a file that may hold any bytes. */
const char *encoding_of_bytes(struct source *file);
/* For a text that ends in the signatures of a note. */
const char *encoding_of_note(struct source *file);
/* For a file that should have had this digest. */
const char *encoding_of_digested(struct source *file, const struct digest *digest, bool is_utf8);

#endif
