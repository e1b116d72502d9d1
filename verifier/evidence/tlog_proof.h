/* checkpoint.tlog-proof: a C2SP proof that the store's log has a leaf for an export. Its `extra`
 * is the run's salt and then the leaf. */
#ifndef CORDON_VERIFIER_EVIDENCE_TLOG_PROOF_H
#define CORDON_VERIFIER_EVIDENCE_TLOG_PROOF_H

#include "verifier/evidence/leaf.h"
#include "verifier/evidence/note.h"
#include "verifier/format/merkle.h"

struct tlog_proof {
    uint8_t salt[LEAF_SALT_BYTES];
    struct leaf leaf;
    uint64_t index;
    struct merkle_path path;
    const char *checkpoint; /* The log's note, with its cosignatures. Borrowed. */
};

void tlog_proof_write(struct buf *out, const struct tlog_proof *proof);
/* Checks only the form, and not that of the checkpoint. Returns NULL, or else what is wrong. */
MUST_USE const char *tlog_proof_read(struct tlog_proof *out, const char *text,
                                     struct digest *leaf_hash);

#endif
