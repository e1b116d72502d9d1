/* DSSE envelopes around in-toto Statements. Ed25519 takes its message in one piece, so a payload is
 * always whole in memory, with room before it for the prefix that DSSE signs along with it. */
#ifndef CORDON_VERIFIER_EVIDENCE_ENVELOPE_H
#define CORDON_VERIFIER_EVIDENCE_ENVELOPE_H

#include "verifier/base/crypto.h"
#include "verifier/base/source.h"
#include "verifier/format/rule.h"

#define ENVELOPE_PAYLOAD_TYPE "application/vnd.in-toto+json"

enum {
    ENVELOPE_HEADROOM = 64
};

/* Starts zeroed. */
struct envelope {
    const char *payload; /* These two are set once the signature is found good, or is waived. */
    size_t len;
    const struct key *signer; /* NULL unless it is found good. */
    struct buf text;
};

/* Writes that prefix into the room before the payload, and returns its length. */
size_t envelope_add_prefix(char *payload, size_t len);

/* Whether a file looks like an envelope, and not like a record. */
bool envelope_is(struct source *source);
/* False when the file cannot be read or is not JSON: the source then says why. */
MUST_USE bool envelope_open(struct envelope *envelope, struct source *source, struct keys keys,
                            struct finding *finding);
void envelope_free(struct envelope *envelope);

#endif
