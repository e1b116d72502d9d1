/* The runs that a log tells of, and whether its leaves about each can all be true. */
#ifndef CORDON_VERIFIER_EVIDENCE_LOG_RUNS_H
#define CORDON_VERIFIER_EVIDENCE_LOG_RUNS_H

#include "verifier/evidence/log_file.h"

/* The sum of the leaves that have one id and use. */
struct run_in_log {
    char id[LEAF_RUN_ID_SIZE];
    uint64_t use;
    uint64_t entries; /* The most that a leaf counts. */
    uint64_t starts;  /* How many leaves are `made` or `found`. The next three are of one such. */
    bool found;
    int64_t start_time;
    uint64_t start_entries;
    bool deleted;
    bool sealed;
    bool sealed_twice; /* Two `sealed` leaves differ. */
    uint64_t sealed_entries;
    struct digest seal;
};

struct run_in_log run_in_log_of(const struct leaf *leaf);
/* The order in which leaves are added does not matter. */
void run_in_log_add(struct run_in_log *sum, const struct run_in_log *more);
MUST_USE enum rule run_in_log_check(const struct run_in_log *run, struct finding *finding);

typedef void run_in_log_visitor(void *context, const struct run_in_log *run);

/* Visits the runs in the order of id and use, if the file passes. At most `room` of them, which is
 * 4 or more, are in memory at once: the file is read as often as that takes. False when there is no
 * verdict. */
MUST_USE bool log_runs_visit(struct log_file *log, size_t room, run_in_log_visitor *visit,
                             void *context, struct finding *finding);

#endif
