/* DSSE envelopes around in-toto Statements. All of one but its payload is held in memory. */
#ifndef CORDON_VERIFIER_EVIDENCE_ENVELOPE_H
#define CORDON_VERIFIER_EVIDENCE_ENVELOPE_H

#include "verifier/evidence/payload.h"
#include "verifier/format/rule.h"

#define ENVELOPE_PAYLOAD_TYPE "application/vnd.in-toto+json"

enum {
    ENVELOPE_HEADROOM = 64
};

/* Starts zeroed. */
struct envelope {
    struct payload payload;   /* To be read only if envelope_open left no finding. */
    const struct key *signer; /* NULL unless its signature is found good. */
};

/* Writes the prefix that DSSE signs along with a payload into the ENVELOPE_HEADROOM bytes before
 * it, and returns its length. */
size_t envelope_add_prefix(char *payload, uint64_t len);

/* Whether a file looks like an envelope, and not like a record. */
bool envelope_is(struct source *source);
/* False when the file cannot be read or is not JSON: the source then says why. The source
 * must stay open while the payload is read. */
MUST_USE bool envelope_open(struct envelope *envelope, struct source *source, struct keys keys,
                            struct finding *finding);
void envelope_free(struct envelope *envelope);

#endif
