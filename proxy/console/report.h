/* report.html: one self-contained page that tells a person what a record holds. */
#ifndef CORDON_PROXY_CONSOLE_REPORT_H
#define CORDON_PROXY_CONSOLE_REPORT_H

#include "journal/export/export.h"
#include "verifier/base/source.h"

#define REPORT_FILE_NAME "report.html"

struct audit;
struct report_extras;

struct report_request {
    struct source *record;  /* NULL only if an audit has denied the files. */
    struct source *receipt; /* Optional. */
    struct edition edition;
    const struct audit *audit;   /* Optional: one of the files that the record came from. */
    const struct node *manifest; /* Optional, and of any shape. */
    bool subject_is_chosen;      /* Someone is known to have asked for the receipt's subject. */

    /* These make the command that checks the files. */
    bool is_signed;
    const struct key *key; /* Optional. Its public half goes into the command. */
    bool has_demands;      /* The arguments make demands, which the audit made too. */
    bool names_keys;       /* The arguments say where the keys are. */
    const char *arguments; /* For a shell. NULL stands for the folder of an export. */

    /* Only the store knows these, and all are optional. */
    int64_t use;           /* Which of the runs that have had this id it is, from 1. */
    const char *successor; /* The run that this one was rolled over into. */
    const struct report_extras *extras;
};

/* Judges the record and writes its page, whatever the verdict. If a source cannot be read, that is
 * the fault, and nothing is written. */
MUST_USE bool report_write(const struct report_request *request, FILE *out, struct fault *fault);
/* Writes the page for the export of a stored run's first entries, with the manifest made here. */
MUST_USE bool report_write_run(struct store *store, const struct run_row *row, int64_t entries,
                               struct report_request request, FILE *out, struct fault *fault);
/* Exports the record and receipt, and writes their page. The request's own files are ignored.
 * `key` is the one that signs exports, or NULL if it cannot be read. */
MUST_USE bool report_export(struct store *store, const struct export_request *request,
                            const struct key *key, FILE *out, struct fault *fault);

#endif
