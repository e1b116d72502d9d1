/* The rules that hold entries in one line: from chain_seq_gap to topology_missing. */
#ifndef CORDON_VERIFIER_RULES_CHAIN_H
#define CORDON_VERIFIER_RULES_CHAIN_H

#include "verifier/format/entry.h"

struct chain {
    int64_t count;
    struct digest head;
    int64_t time;
};

struct chain chain_empty(void);
/* The first of these rules that the entry would break as the next one. */
MUST_USE enum rule chain_check(const struct chain *chain, const struct entry *entry,
                               struct finding *finding);
/* Takes any entry, even one that broke a rule: a later one may break a rule that outranks it. */
void chain_advance(struct chain *chain, const struct shaped_entry *shaped);

#endif
