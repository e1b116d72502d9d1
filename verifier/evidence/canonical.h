/* Holds a signed record's text to the canonical bytes of what was read from it. */
#ifndef CORDON_VERIFIER_EVIDENCE_CANONICAL_H
#define CORDON_VERIFIER_EVIDENCE_CANONICAL_H

#include "verifier/rules/record.h"

/* The caller sets the source from which the record is read, and zeroes the rest. */
struct canonical_check {
    struct source *record;
    uint64_t start; /* The offset of the first entry. */
    uint64_t end;   /* That of the byte after the last one so far. */
    bool same;
};

struct record_observer canonical_check_observer(struct canonical_check *check,
                                                const struct record_observer *next);
/* For a record that has passed the rules. */
bool canonical_check_holds(const struct canonical_check *check, const struct header *header);

#endif
