/* An audit of a record, its envelope or a whole export: signatures first, then the format's rules,
 * then whether the files belong together, and last the auditor's own requirements. */
#ifndef CORDON_VERIFIER_EVIDENCE_AUDIT_H
#define CORDON_VERIFIER_EVIDENCE_AUDIT_H

#include "verifier/evidence/content.h"
#include "verifier/evidence/envelope.h"
#include "verifier/evidence/files.h"
#include "verifier/evidence/intent_logs.h"
#include "verifier/evidence/requirements.h"
#include "verifier/evidence/statement.h"
#include "verifier/evidence/vouching.h"
#include "verifier/rules/verdict.h"

/* The caller fills in the first part and zeroes the rest. */
struct audit {
    const char *path;
    struct keys keys;
    struct edition edition;
    bool wants_hint;
    bool keeps_files; /* They stay open after audit_run, for audit_open_file and statement_open. */
    struct requirements requirements;       /* The caller sets only the paths of checkpoints. */
    const struct demands *demands;          /* Optional. */
    const struct record_observer *observer; /* Optional. */

    struct verdict verdict; /* Its finding is that of the whole audit. */
    struct revision_hint hint;
    const char *culprit; /* The file that the finding or the error is about, or NULL. */
    char error[240];     /* Why there is no verdict. */
    struct envelope envelopes[FILE_COUNT]; /* A file has a signer if it was found well signed. */
    struct scanner manifest;               /* The manifest's predicate, if it has a signer. */
    struct intent_logs logs;
    struct content_check content;
    struct vouching vouching;

    /* The rest is private. */
    bool whole;
    struct buf paths[FILE_ANY_COUNT]; /* Empty for a file that takes no part. */
    struct source named;              /* The file that `path` names, unless that is a folder. */
    struct archive archive;
    struct source sources[FILE_CHECKPOINT];
    struct statement statements[FILE_COUNT];
    struct buf manifest_text;
};

/* False when there is no verdict. */
MUST_USE bool audit_run(struct audit *audit);
void audit_free(struct audit *audit);

/* Whether the file takes part in the audit. */
static inline bool audit_has(const struct audit *audit, enum export_file file)
{
    return audit->paths[file].len > 0;
}

/* Opens such a file of the export, be it in a folder or an archive, for source_read_all or to be
 * read as JSON. Whether or not this fails, the source must be closed. */
void audit_open_file(struct audit *audit, enum export_file file, struct source *source);

/* The signed manifest of an export that was allowed, or NULL if none was read. */
static inline const struct node *audit_manifest(const struct audit *audit)
{
    return audit->envelopes[FILE_MANIFEST].signer != NULL ? audit->manifest.nodes : NULL;
}

/* What an envelope holds, whatever the verdict, or NULL if the audit did not get that far. */
static inline const struct statement *audit_statement(const struct audit *audit,
                                                      enum export_file file)
{
    return audit->statements[file].payload != NULL ? &audit->statements[file] : NULL;
}

#endif
