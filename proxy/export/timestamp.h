/* The checkpoint.tsr of an export's folder, if the store has it already. */
#ifndef CORDON_PROXY_EXPORT_TIMESTAMP_H
#define CORDON_PROXY_EXPORT_TIMESTAMP_H

#include "journal/store/store.h"

#include <stdio.h>

/* Writes the token for the checkpoint.txt at that path, which is of all that the row counts. With
 * no token the file stays empty, which is said in `notes` if the store has had an authority.
 */
MUST_USE bool export_timestamp_write(struct store *store, const struct run_row *row,
                                     const char *checkpoint, FILE *out, FILE *notes,
                                     struct fault *fault);

#endif
