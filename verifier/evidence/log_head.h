/* A checkpoint of the store's log, as a proof or a log.txt ends with, held to the operator's keys
 * and the auditor's witnesses. */
#ifndef CORDON_VERIFIER_EVIDENCE_LOG_HEAD_H
#define CORDON_VERIFIER_EVIDENCE_LOG_HEAD_H

#include "verifier/evidence/demands.h"
#include "verifier/format/rule.h"

struct log_head {
    char origin[LOG_ORIGIN_SIZE];
    uint64_t size;
    struct digest root;
    struct cosigner {
        const char *name; /* It belongs to the demands. */
        int64_t time;
    } cosigners[MOST_WITNESSES]; /* Those demanded that cosigned it, each key once. */
    size_t cosigner_count;
};

/* Reads a tidied note. A text that is none, and one that no key signed, break the two rules given.
 */
MUST_USE enum rule log_head_read(struct log_head *out, const char *text, struct keys keys,
                                 const struct demands *demands, enum rule malformed,
                                 enum rule not_signed, struct finding *finding);

#endif
