/* What an auditor asks of a record that the format allows. */
#ifndef CORDON_VERIFIER_EVIDENCE_DEMANDS_H
#define CORDON_VERIFIER_EVIDENCE_DEMANDS_H

#include "verifier/evidence/checkpoint.h"
#include "verifier/rules/record.h"

enum {
    MOST_DEMANDS = 64 /* Of each kind. */
};

struct demanded_entry {
    struct digest digest;
    int64_t seq; /* Where it was found, or -1. */
};

struct demanded_checkpoint {
    const char *path;
    struct checkpoint checkpoint;
    struct digest root; /* The record's at that size. */
};

/* All zeros asks nothing. */
struct demands {
    struct demanded_entry entries[MOST_DEMANDS];
    size_t entry_count;
    struct demanded_checkpoint checkpoints[MOST_DEMANDS + 1]; /* With an export's own. */
    size_t checkpoint_count;
    bool claims[CLAIM_ANY_COUNT];
    bool has_snapshot;
    struct digest snapshot;
    bool has_profile;
    struct digest profile;
    struct merkle_log log;
};

struct record_observer demands_observer(struct demands *demands,
                                        const struct record_observer *next);
/* Once that has seen a record which passed. *path is set when the fault concerns a checkpoint. */
MUST_USE enum rule demands_check(const struct demands *demands, const struct record_outcome *record,
                                 const char **path, struct finding *finding);
void demands_free(struct demands *demands);

#endif
