/* The folder of --archive, in which each sealed run has a folder with its signed export. All but
 * archive_prepare are for one worker at a time. */
#ifndef CORDON_PROXY_RETENTION_ARCHIVE_H
#define CORDON_PROXY_RETENTION_ARCHIVE_H

#include "proxy/run/retention.h"

enum {
    ARCHIVE_NAME_SIZE = RUN_NAME_MAX + 16
};

/* The caller fills in the first group. */
struct archived_run {
    struct run_row row;
    struct retention retention;

    char name[ARCHIVE_NAME_SIZE]; /* Of its folder: its id, unless something else has that name. */
    bool is_there;                /* That folder was made for this run. */
};

/* Borrows both paths. `data` is the data folder, which has the public halves of retired keys. */
MUST_USE bool archive_prepare(const char *folder, const char *data, struct fault *fault);

/* Fills in the second group, without verifying the export. */
MUST_USE bool archive_find(struct archived_run *run, struct fault *fault);
/* Adds late cosignatures and a late timestamp to the run's folder, syncs it, and has the verifier
 * audit what the disk then gives: it must be a signed export of this very journal, sealed and with
 * its proof. Anything less is FAULT_DAMAGED. */
MUST_USE bool archive_verify(struct store *store, const struct archived_run *run,
                             struct fault *fault);
/* Writes the export under a temporary name, verifies it there, and gives it the run's name. A
 * folder that was made for the run before is moved aside. */
MUST_USE bool archive_write(struct store *store, struct archived_run *run, struct fault *fault);

#endif
