/* The record and the receipt of a stored run, in memory that does not grow with the run. */
#ifndef CORDON_JOURNAL_EXPORT_EXPORT_H
#define CORDON_JOURNAL_EXPORT_EXPORT_H

#include "journal/store/store.h"
#include "verifier/format/header.h"
#include "verifier/format/merkle.h"

#include <stdio.h>

enum {
    EXPORT_DEFAULT = -1
};

/* What signing needs to know of the record. Starts zeroed; the caller frees `header`. */
struct export_outline {
    struct header header;
    struct claims declared;
    struct digest head;
    struct merkle_log log;
};

struct export_request {
    const struct run_row *row;
    int64_t entries;     /* Or EXPORT_DEFAULT for all that the row counts. */
    const char *subject; /* Or NULL for the default. */
    int64_t from_seq;    /* Or EXPORT_DEFAULT. */
    FILE *record;        /* Either may be NULL. */
    FILE *receipt;
    struct export_outline *outline; /* Optional. */
    bool as_trace;                  /* `receipt` gets a trace instead, as trace.h has it. */
    bool backward;                  /* The trace goes back in time from the subject. */
};

/* Every entry is verified on its way out. After a failure, what was written must be thrown away. */
MUST_USE bool export_run(struct store *store, const struct export_request *request,
                         struct fault *fault);

#endif
