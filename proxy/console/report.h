/* report.html: one self-contained page that tells a person what a record holds. */
#ifndef CORDON_PROXY_CONSOLE_REPORT_H
#define CORDON_PROXY_CONSOLE_REPORT_H

#include "journal/export/export.h"
#include "verifier/base/list.h"
#include "verifier/base/source.h"

#define REPORT_FILE_NAME "report.html"

struct report_request {
    struct source *record;
    struct source *receipt;      /* Optional. */
    const struct node *manifest; /* Optional. */
    const char *successor;       /* The run that this one was rolled over into, if that is known. */
    const struct list *exposed;  /* Optional: a line for each agent or store that is exposed. */
    bool is_signed;              /* The page belongs to a signed export. */
};

/* Judges the record and writes its page, whatever the verdict. If a source cannot be read, that is
 * the fault, and nothing is written. */
MUST_USE bool report_write(const struct report_request *request, FILE *out, struct fault *fault);
/* Writes the page for the export of a stored run's first entries, with the manifest made here. */
MUST_USE bool report_write_run(struct store *store, const struct run_row *row, int64_t entries,
                               struct report_request request, FILE *out, struct fault *fault);
/* Exports the record and receipt, and writes their page. The request's own files are ignored. */
MUST_USE bool report_export(struct store *store, const struct export_request *request, FILE *out,
                            struct fault *fault);

#endif
