/* The manifest: what is known of a run that the format has no room for. */
#ifndef CORDON_JOURNAL_EXPORT_MANIFEST_H
#define CORDON_JOURNAL_EXPORT_MANIFEST_H

#include "journal/export/export.h"

/* Adds its canonical bytes, as of the last entry that the outline counts. `files` holds the
 * members of "files", if any: the digest of each file of records. */
MUST_USE bool manifest_write(struct store *store, const struct run_row *row,
                             const struct export_outline *outline, const struct buf *files,
                             struct buf *out, struct fault *fault);
/* Adds the manifest's member "stores", if the run has any. */
MUST_USE bool manifest_emit_stores(struct store *store, int64_t run, struct buf *out,
                                   struct fault *fault);
/* Adds "unpostedResults", if an asked call to a store among these entries lacks its result. */
MUST_USE bool manifest_emit_unposted(struct store *store, int64_t run, int64_t entries,
                                     struct buf *out, struct fault *fault);

#endif
