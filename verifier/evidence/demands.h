/* What an auditor demands so as not to take the operator's word: a seal, witnesses, a timestamp and
 * the whole log. The command and the library both fill it in through these functions, each of which
 * returns NULL, or else what is wrong with the value. */
#ifndef CORDON_VERIFIER_EVIDENCE_DEMANDS_H
#define CORDON_VERIFIER_EVIDENCE_DEMANDS_H

#include "verifier/base/crypto_timestamp.h"
#include "verifier/base/source.h"
#include "verifier/evidence/leaf.h"
#include "verifier/evidence/note.h"

enum {
    MOST_WITNESSES = 64
};

/* All zeros demands nothing. */
struct demands {
    bool sealed;
    struct vkey witnesses[MOST_WITNESSES];
    size_t witness_count;
    size_t quorum; /* 0 is all of them. */
    struct authority authority;
    char *log_path;
    char log_origin[LOG_ORIGIN_SIZE];
};

MUST_USE const char *demands_add_witness(struct demands *demands, const char *vkey);
MUST_USE const char *demands_set_quorum(struct demands *demands, uint64_t quorum);
MUST_USE const char *demands_set_log(struct demands *demands, const char *path);
MUST_USE const char *demands_set_log_origin(struct demands *demands, const char *origin);
/* What is wrong may be the error of the source, which is a file of PEM certificates. */
MUST_USE const char *demands_add_authority(struct demands *demands, struct source *source);
/* Call this once all are given: it says what is wrong with the quorum. */
MUST_USE const char *demands_check_quorum(const struct demands *demands);
void demands_free(struct demands *demands);

/* A cosignature does not sign the witness's name, so one key under two names is one witness. This
 * gives the first place that has the same key as this one. */
size_t demands_first_with_key(const struct demands *demands, size_t place);
/* How many witnesses must have cosigned. */
size_t demands_quorum(const struct demands *demands);

#endif
