/* The verdict on a record and, when the record passes, on the receipt beside it. */
#ifndef CORDON_VERIFIER_RULES_VERDICT_H
#define CORDON_VERIFIER_RULES_VERDICT_H

#include "verifier/rules/reach.h"
#include "verifier/rules/record.h"

struct verdict {
    struct record_outcome record;
    struct finding finding;       /* The record's, or else the receipt's. RULE_NONE is allow. */
    bool receipt_judged;          /* There is a receipt, and the record passed. */
    struct blast_receipt receipt; /* With receipt_judged: the one that the record gives. */
    struct reach *reach;
    struct reach *whole_reach; /* The subject's from entry 0, if the receipt starts later. */
};

/* `receipt` and `others` may be NULL. Returns NULL, or else the source that could not be read,
 * which says why. Either way the caller frees *out. */
MUST_USE const struct source *verdict_find(struct source *record, struct source *receipt,
                                           const struct record_observer *others,
                                           struct verdict *out);
/* The same under another revision than 1.2. */
MUST_USE const struct source *verdict_find_as(struct edition edition, struct source *record,
                                              struct source *receipt,
                                              const struct record_observer *others,
                                              struct verdict *out);

/* A later revision that suits a denied record better. */
struct revision_hint {
    enum revision revision; /* REVISION_1_2 when there is none. */
    enum rule rule;         /* The first rule broken under it. */
};

/* Judges the files again, if a later revision could mend the rule that they broke. Gives the first
 * that allows them, or else the first under which an ill-formed record is well formed. */
struct revision_hint verdict_hint(struct edition tried, enum rule broken, struct source *record,
                                  struct source *receipt);
/* The broken rule's name, or the format's reason for an allow. */
const char *verdict_reason(const struct verdict *verdict);
void verdict_free(struct verdict *verdict);

#endif
