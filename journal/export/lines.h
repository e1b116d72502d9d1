/* The flight recorder and the trajectory chains of a stored run, one record a line. */
#ifndef CORDON_JOURNAL_EXPORT_LINES_H
#define CORDON_JOURNAL_EXPORT_LINES_H

#include "journal/export/export.h"
#include "verifier/evidence/files.h"

struct lines {
    FILE *out; /* Or NULL for only the count and the digest. The caller checks it for errors. */
    int64_t count;
    struct digest digest;
    bool always_listed; /* The manifest lists the file even if it is empty. */
};

/* The records that were made while the journal was no longer than the outline's. */
MUST_USE bool lines_write(struct lines *lines, enum export_file file, struct store *store,
                          int64_t run, const struct export_outline *outline, struct fault *fault);

#endif
