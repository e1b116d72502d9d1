/* The part of an audit that takes no one's word: the export's proof that it is in the store's log,
 * the witnesses of that log, its timestamp, and the auditor's demands of these. */
#ifndef CORDON_VERIFIER_EVIDENCE_VOUCHING_H
#define CORDON_VERIFIER_EVIDENCE_VOUCHING_H

#include "verifier/evidence/log_check.h"

struct audit;

/* What was found. It starts zeroed, and means something only after an allow. */
struct vouching {
    bool has_proof;
    struct tlog_proof proof; /* Without its checkpoint, which `head` stands for. */
    struct log_head head;
    bool has_timestamp; /* It was demanded, and holds. */
    struct timestamp timestamp;
    bool has_log;
    struct log_check log;
    /* The checkpoint may have been stamped before or after an editor changed its line ends. */
    struct digest checkpoint_as_read, checkpoint_tidied;
};

/* These two are steps of audit_run, and return false to end it with an error or a finding. The
 * first comes once the export's checkpoint is read, and the second last of all. */
MUST_USE bool vouching_read(struct audit *audit);
MUST_USE bool vouching_check(struct audit *audit);
/* Takes the bytes of the export's checkpoint that are judged, since a timestamp must be of those.
 */
void vouching_note_checkpoint(struct vouching *vouching, const struct buf *text);

#endif
