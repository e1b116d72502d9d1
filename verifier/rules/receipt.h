/* The blast-radius receipt, typed: written from a reach, and judged against one. */
#ifndef CORDON_VERIFIER_RULES_RECEIPT_H
#define CORDON_VERIFIER_RULES_RECEIPT_H

#include "verifier/format/header.h"

/* A view: it owns nothing that it points to. */
struct blast_receipt {
    const char *run_id;
    struct digest head;
    int64_t entries;
    uint32_t subject;
    int64_t from_seq;
    const uint32_t *agents; /* Sorted. */
    size_t agent_count;
    int64_t deliveries;
    int64_t tool_calls;
};

struct scanner;

void blast_receipt_write(const struct blast_receipt *receipt, const struct header *header,
                         struct buf *out);
/* What a scanned receipt asks about, so that the reach can be found while the journal is read.
 * Where the receipt does not say, they are 0, and blast_receipt_judge will find it malformed. */
void blast_receipt_peek(const struct scanner *scanner, const struct header *header,
                        uint32_t *subject, int64_t *from_seq);
/* The first receipt rule that a scanned receipt breaks. `truth` is the one that the journal gives.
 */
MUST_USE enum rule blast_receipt_judge(const struct scanner *scanner, const struct header *header,
                                       const struct blast_receipt *truth, struct finding *finding);

#endif
