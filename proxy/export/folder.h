/* A run's export as a folder of files, as `cordon export` and the archive write it. */
#ifndef CORDON_PROXY_EXPORT_FOLDER_H
#define CORDON_PROXY_EXPORT_FOLDER_H

#include "journal/export/export.h"
#include "verifier/base/crypto.h"

struct folder_export {
    const struct run_row *row;
    const struct key *key; /* NULL for only the files that need no signature. */
    const char *subject;   /* These two are as in struct export_request. */
    int64_t from_seq;
    FILE *notes; /* Gets a line for each file that is left out or has less than it could. */
};

/* The folder must exist. Each file is synced before it takes its name, and replaces that of an
 * earlier export. So does the content, if export_content_draft has written any. */
MUST_USE bool export_folder_write(struct store *store, const struct folder_export *export,
                                  const char *folder, struct fault *fault);

#endif
