/* Checkpoints: C2SP signed notes that give the size and the RFC 6962 root of a journal.
 *
 * The origin, which is also the key's name, is cordon/RUNID/HEX/CLAIMS. HEX is the digest of the
 * canonical record with no entries and no claims. CLAIMS lists those declared, since a run may lose
 * a claim but never gain one. */
#ifndef CORDON_VERIFIER_EVIDENCE_CHECKPOINT_H
#define CORDON_VERIFIER_EVIDENCE_CHECKPOINT_H

#include "verifier/base/crypto.h"
#include "verifier/format/header.h"
#include "verifier/format/merkle.h"

/* Starts zeroed. */
struct checkpoint {
    struct buf origin;
    uint64_t size;
    struct digest root;
};

void checkpoint_write_origin(struct buf *out, const struct header *header,
                             const struct claims *declared);
/* False when memory runs out. */
MUST_USE bool checkpoint_write(struct buf *out, const struct header *header,
                               const struct claims *declared, const struct merkle_log *log,
                               const struct key *key);
/* Reads a note that one of the keys has signed. Changes the text. */
MUST_USE enum rule checkpoint_read(struct checkpoint *out, struct buf *text, struct keys keys,
                                   struct finding *finding);
/* Holds a record to it. `root` is that of as many entries as the checkpoint counts, if it has them.
 */
MUST_USE enum rule checkpoint_check(const struct checkpoint *checkpoint,
                                    const struct header *header, uint64_t entries,
                                    const struct digest *root, struct finding *finding);
void checkpoint_free(struct checkpoint *checkpoint);

#endif
