/* log.txt: every leaf of the store's log on a line, an empty line, and the checkpoint for them. It
 * is read in fixed memory. */
#ifndef CORDON_VERIFIER_EVIDENCE_LOG_FILE_H
#define CORDON_VERIFIER_EVIDENCE_LOG_FILE_H

#include "verifier/evidence/log_head.h"
#include "verifier/format/merkle.h"

/* The caller fills in the first part. */
struct log_file {
    const char *path;
    struct keys keys;
    const struct demands *demands;

    struct log_head head;
    char error[160]; /* Why there is no verdict. */
};

/* The tree ends with the leaf. Returns NULL, or else why there can be no verdict. */
typedef const char *leaf_visitor(void *context, const struct leaf *leaf,
                                 const struct merkle_log *tree);

/* Whether a regular file is named *.txt and starts as a log does. Without the name, a log could be
 * handed over in place of a record or an archive, and be allowed. */
bool log_file_is(const char *path);
/* False when there is no verdict. What the visitor saw counts only if the finding is clear. */
MUST_USE bool log_file_read(struct log_file *log, leaf_visitor *visit, void *context,
                            struct finding *finding);

#endif
