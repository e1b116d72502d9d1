/* The verdict on a layer-contract receipt, holding one of its verdicts in memory at a time. */
#ifndef CORDON_VERIFIER_EVIDENCE_LAYER_CHECK_H
#define CORDON_VERIFIER_EVIDENCE_LAYER_CHECK_H

#include "verifier/evidence/layer_contract.h"
#include "verifier/format/rule.h"

/* Starts zeroed. */
struct layer_check {
    struct finding finding;
    struct layer_head head; /* These two mean something only if no rule is broken. */
    struct layer_tally tally;

    /* The rest is private. */
    struct buf outline; /* The receipt, with none of its verdicts. */
    struct scanner scanner;
    uint64_t verdicts_at;
};

/* Whether the text is meant as one: an object with "schema_version" or "verdicts", and nothing that
 * marks a record or an envelope. If it is not JSON, the answer is no and the source says why. */
bool layer_contract_is(struct source *source);
/* For a source that passed layer_contract_is. False when there is no verdict: the source says why,
 * or else memory ran out. */
MUST_USE bool layer_check_run(struct layer_check *check, struct source *source, struct hmac *mac,
                              const char *keyid);
void layer_check_free(struct layer_check *check);

#endif
