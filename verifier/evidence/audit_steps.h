/* What the audit*.c files share. Each step returns false to end the audit, with an error or a
 * finding. */
#ifndef CORDON_VERIFIER_EVIDENCE_AUDIT_STEPS_H
#define CORDON_VERIFIER_EVIDENCE_AUDIT_STEPS_H

#include "verifier/evidence/audit.h"
#include "verifier/evidence/encoding.h"

enum {
    MOST_SMALL_FILE_BYTES = 1 << 20 /* Of a checkpoint, a proof or a timestamp. */
};

static inline bool no_verdict(struct audit *audit, const char *path, const char *cause)
{
    audit->culprit = path;
    (void)snprintf(audit->error, sizeof audit->error, "%s", cause);
    return false;
}

static inline bool stands(struct audit *audit, const char *path, enum rule rule)
{
    if (rule != RULE_NONE)
        audit->culprit = path;
    return rule == RULE_NONE;
}

static inline bool deny(struct audit *audit, enum export_file file, enum rule rule,
                        const char *cause)
{
    return stands(audit, audit->paths[file].data,
                  finding_set(&audit->verdict.finding, rule, FINDING_NO_ENTRY, "%s", cause));
}

/* Takes what encoding.h makes of a file that has failed a check. */
static inline bool fails(struct audit *audit, const char *path, const char *encoding)
{
    audit->culprit = path;
    return encoding != NULL && no_verdict(audit, path, encoding);
}

/* Finds the files that take part, and opens the records, the receipts and the manifest. */
MUST_USE bool audit_find_files(struct audit *audit);
/* Holds the rest of an export to the record, receipt and manifest that have been judged. */
MUST_USE bool audit_check_rest(struct audit *audit);

#endif
