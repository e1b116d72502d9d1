/* The files of an export, the signed ones included. */
#ifndef CORDON_JOURNAL_EXPORT_EVIDENCE_H
#define CORDON_JOURNAL_EXPORT_EVIDENCE_H

#include "journal/export/export.h"
#include "verifier/base/crypto.h"
#include "verifier/evidence/files.h"

extern const char *const export_file_names[];

/* Writes each file that is not NULL, all of one length of the journal. The request's own files are
 * ignored, and the key is needed only for signed ones. A signed Statement is spooled in a temporary
 * file and mapped whole. After a failure, what was written must be thrown away. */
MUST_USE bool evidence_write(struct store *store, const struct export_request *request,
                             const struct key *key, FILE *const files[FILE_COUNT],
                             struct fault *fault);
/* The digest of the checkpoint.txt for so many entries, or EXPORT_DEFAULT. It reads them all. */
MUST_USE bool evidence_digest_checkpoint(struct store *store, const struct run_row *row,
                                         int64_t entries, const struct key *key, struct digest *out,
                                         struct fault *fault);

#endif
