/* Claims that a run declared and can no longer make. */
#ifndef CORDON_JOURNAL_WITHDRAWALS_H
#define CORDON_JOURNAL_WITHDRAWALS_H

#include "journal/writer.h"
#include "verifier/format/header.h"

struct withdrawal {
    int64_t seq;   /* A journal that holds this entry cannot make the claim, */
    int64_t until; /* unless it holds this one too. 0 when nothing has given the claim back. */
    char why[160]; /* Empty when the claim was never withdrawn. */
};

struct withdrawals {
    struct withdrawal of[CLAIM_COUNT];
};

MUST_USE bool withdrawals_read(struct withdrawals *out, struct store *store, int64_t run,
                               struct fault *fault);
void withdrawals_save(const struct withdrawals *withdrawals, enum claim claim,
                      struct write_queue *queue);
/* Whether a journal of this many entries has lost the claim. */
bool withdrawal_stands(const struct withdrawal *withdrawal, int64_t entries);
/* The claims that a journal of this many entries still makes. */
struct claims withdrawals_apply(const struct withdrawals *withdrawals, struct claims declared,
                                int64_t entries);
/* The list of {"claim", "seq", "why"} for a journal of this many entries. */
void withdrawals_emit(struct buf *out, const char *key, const struct withdrawals *withdrawals,
                      int64_t entries);

#endif
