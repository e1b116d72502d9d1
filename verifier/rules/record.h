/* A whole record under the journal rules, holding one entry in memory at a time. */
#ifndef CORDON_VERIFIER_RULES_RECORD_H
#define CORDON_VERIFIER_RULES_RECORD_H

#include "verifier/base/source.h"
#include "verifier/rules/chain.h"
#include "verifier/rules/walk.h"

/* Both calls return false when memory runs out. What they saw counts only if the record passes. */
struct record_observer {
    /* Starts a pass over the entries. There may be up to three: each replaces the one before. The
     * header is that of the record_outcome; until record_judge returns, only its agents, claims and
     * enforcement are sure to be filled in. */
    bool (*begin)(void *context, const struct header *header);
    /* Each entry that passes, once the walk has taken it. */
    bool (*entry)(void *context, const struct shaped_entry *shaped, const struct walk *walk);
    void *context;
    const struct record_observer *next; /* Optional. It is told the same. */
};

struct record_outcome {
    struct finding finding; /* The first rule broken. The rest means something only if none is. */
    struct header header;
    struct chain chain;
};

/* False when the source cannot be read, is not JSON or is past a limit: it then says why. Either
 * way the caller frees out->header. The observer may be NULL. */
MUST_USE bool record_judge(struct source *source, const struct record_observer *observer,
                           struct record_outcome *out);
/* The same under another revision than 1.2. */
MUST_USE bool record_judge_as(struct edition edition, struct source *source,
                              const struct record_observer *observer, struct record_outcome *out);

#endif
