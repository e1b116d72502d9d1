/* What an auditor asks of a record that the format allows. */
#ifndef CORDON_VERIFIER_EVIDENCE_REQUIREMENTS_H
#define CORDON_VERIFIER_EVIDENCE_REQUIREMENTS_H

#include "verifier/evidence/checkpoint.h"
#include "verifier/rules/record.h"

enum {
    MOST_REQUIREMENTS = 64 /* For each kind of requirement. */
};

struct required_entry {
    struct digest digest;
    int64_t seq; /* Where it was found, or -1. */
};

struct required_checkpoint {
    const char *path;
    struct checkpoint checkpoint;
    struct digest root; /* The record's at that size. */
};

/* All zeros asks nothing. */
struct requirements {
    struct required_entry entries[MOST_REQUIREMENTS];
    size_t entry_count;
    struct required_checkpoint checkpoints[MOST_REQUIREMENTS + 1]; /* With an export's own. */
    size_t checkpoint_count;
    bool claims[CLAIM_ANY_COUNT];
    bool has_snapshot;
    struct digest snapshot;
    bool has_profile;
    struct digest profile;
    struct merkle_log log;
};

struct record_observer requirements_observer(struct requirements *requirements,
                                             const struct record_observer *next);
/* Call this once the observer has seen a record that passed. *path is set when the fault concerns
 * a checkpoint. */
MUST_USE enum rule requirements_check(const struct requirements *requirements,
                                      const struct record_outcome *record, const char **path,
                                      struct finding *finding);
void requirements_free(struct requirements *requirements);

#endif
