/* The checkpoint.tlog-proof of an export's folder, from what the store's log has already. */
#ifndef CORDON_PROXY_EXPORT_PROOF_H
#define CORDON_PROXY_EXPORT_PROOF_H

#include "journal/store/store.h"

#include <stdio.h>

/* Writes the proof for all that the row counts. If the log cannot give one, this leaves the file
 * empty and says so in `notes`: the rest of the export is good without it. */
MUST_USE bool export_proof_write(struct store *store, const struct run_row *row,
                                 const struct key *key, FILE *out, FILE *notes,
                                 struct fault *fault);

#endif
