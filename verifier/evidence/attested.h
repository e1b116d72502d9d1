/* One signed record of a trajectory chain or of the flight recorder. Its hash and signatures cover
 * its canonical bytes less some members, so those are cut from the text and nothing is rewritten.
 */
#ifndef CORDON_VERIFIER_EVIDENCE_ATTESTED_H
#define CORDON_VERIFIER_EVIDENCE_ATTESTED_H

#include "verifier/base/digest.h"
#include "verifier/base/scan.h"
#include "verifier/format/rule.h"

/* Set `finding` and zero the rest. A call that returns false has filled in the finding. */
struct attested {
    struct finding *finding;
    int64_t line;
    struct digest hash;
    struct scanner scanner;

    /* The rest is private. */
    const char *text;
    size_t len;
    struct scanner probe;
    struct buf covered;
    struct buf decoded;
};

/* Reads the next line, which it borrows, and checks its record_hash. */
MUST_USE bool attested_read(struct attested *record, const char *text, size_t len);
/* `agent` is NULL for a flight record, which only the oracle signs. Once for each record. */
MUST_USE bool attested_check_signatures(struct attested *record, const struct key *agent,
                                        struct keys oracles);
void attested_free(struct attested *record);

/* A path is members' names with dots between them. NULL when there is no such member. */
const struct node *attested_find(const struct attested *record, const char *path);
/* For the next three, a member that is missing or of another form is a finding. */
const struct node *attested_need(struct attested *record, const char *path, enum node_type type);
MUST_USE bool attested_digest(struct attested *record, const char *path, struct digest *out);
MUST_USE bool attested_base64(struct attested *record, const char *path, uint8_t *out, size_t len);
/* The digest of a top-level member's value, as it is written. */
MUST_USE bool attested_fingerprint(struct attested *record, const char *name, struct digest *out);
/* Names the line before the cause. Returns false. */
bool attested_deny(struct attested *record, enum rule rule, const char *format, ...)
    PRINTF_LIKE(3, 4);

#endif
