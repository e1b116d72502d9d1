/* The flight recorder and the trajectory chains of an export, read a line at a time. Memory grows
 * only with the agents and the sealed chains: the journal's digests wait in a temporary file. */
#ifndef CORDON_VERIFIER_EVIDENCE_INTENT_LOGS_H
#define CORDON_VERIFIER_EVIDENCE_INTENT_LOGS_H

#include "verifier/base/crypto.h"
#include "verifier/base/hashmap.h"
#include "verifier/evidence/files.h"
#include "verifier/rules/record.h"

/* The caller sets the first three before intent_logs_read, and zeroes the rest. */
struct intent_logs {
    struct keys keys;
    const struct header *header;
    struct finding *finding;

    int64_t flight_records;
    int64_t trajectory_records;
    int64_t chains;
    int64_t in_custody; /* Records for which the proxy held the agent's key. */
    int64_t skipped;    /* Attestations of another version. */
    struct hashmap seals;

    /* The rest is private. */
    FILE *digests;
    int64_t entries;
    int error; /* An errno, if `digests` could not be made. */
};

/* The observer must see the journal before any line is read. */
struct record_observer intent_logs_observer(struct intent_logs *logs,
                                            const struct record_observer *next);
/* FILE_FLIGHT first, then FILE_TRAJECTORIES. `lines` is NULL for a file that is absent, and
 * `listed` is its digest in the manifest, or NULL. False if it cannot be read: the source then
 * says why, or else errno does. */
MUST_USE bool intent_logs_read(struct intent_logs *logs, enum export_file file,
                               struct source *lines, const struct node *listed);
/* Drops the temporary file, and keeps the public members. */
void intent_logs_close(struct intent_logs *logs);
void intent_logs_free(struct intent_logs *logs);

#endif
