/* What cordon-verify writes, and the status with which it ends. */
#ifndef CORDON_VERIFIER_CLI_OUTPUT_H
#define CORDON_VERIFIER_CLI_OUTPUT_H

#include "verifier/base/remarks.h"

enum status {
    STATUS_ALLOW,
    STATUS_DENY,
    STATUS_NO_VERDICT,
};

enum output_form {
    OUTPUT_TEXT,
    OUTPUT_JSON, /* Only the decision and the reason. */
    OUTPUT_JSON_FULL,
};

/* Starts zeroed. */
struct answer {
    bool allowed;
    const char *reason;
    struct remarks remarks;
    int label_width; /* These two are as remarks_print takes them. */
    bool apart;
    bool failed; /* Memory ran out in an earlier part. */
};

/* It holds for all that is written afterwards. */
void output_set_form(enum output_form form);
/* Writes and frees the remarks so far, for an answer too long to keep. output_answer ends it. */
void output_part(struct answer *answer);
/* Writes the answer and frees its remarks. No verdict if standard output could not be written. */
enum status output_answer(struct answer *answer);
/* Reports on standard error, and with --json-full on standard output too. */
enum status no_verdict(const char *subject, const char *cause);
/* Only the second, for a cause that is on standard error already. */
void output_no_verdict(const char *cause);
/* A file's name may be a stranger's choice too. */
void add_path(struct buf *out, const char *path);

#endif
