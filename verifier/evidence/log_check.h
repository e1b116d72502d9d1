/* Holds an export to the whole log. A witness only stops the log from forking, and the operator
 * could still put two histories of a run into the one log, so every leaf of the run must fit. */
#ifndef CORDON_VERIFIER_EVIDENCE_LOG_CHECK_H
#define CORDON_VERIFIER_EVIDENCE_LOG_CHECK_H

#include "verifier/evidence/log_runs.h"
#include "verifier/evidence/tlog_proof.h"
#include "verifier/rules/record.h"

/* The caller fills in the first part and zeroes the rest. */
struct log_check {
    struct log_file file;
    const struct tlog_proof *proof;
    const struct log_head *proven; /* The head that the proof leads to. */
    const char *origin;            /* The origin of the export's checkpoint. */

    struct run_in_log run;
    size_t leaf_count;
    uint64_t most_uses; /* The highest use of the run's id. */

    /* The rest is private. */
    struct digest root; /* The file's, at the proven size. */
    struct buf leaves;  /* Those of the run, by their entries. */
    size_t matched;     /* So many of them fit the record. */
};

/* Reads the file before the record is read. False when there is no verdict. */
MUST_USE bool log_check_start(struct log_check *check, struct finding *finding);
struct record_observer log_check_observer(struct log_check *check,
                                          const struct record_observer *next);
/* Call this once the observer has seen a record that passed. */
MUST_USE enum rule log_check_end(const struct log_check *check, uint64_t entries,
                                 struct finding *finding);
/* Frees only what is private. */
void log_check_free(struct log_check *check);

#endif
