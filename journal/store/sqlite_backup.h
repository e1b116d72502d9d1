/* Copying the database of a data folder, whether or not a server is writing to it. */
#ifndef CORDON_JOURNAL_STORE_SQLITE_BACKUP_H
#define CORDON_JOURNAL_STORE_SQLITE_BACKUP_H

#include "journal/store/fault.h"

#include <signal.h>

/* Writes the database as of one commit to a new file at `path`, which the caller syncs, or after a
 * failure removes. It gives up soon after *stop is set. */
MUST_USE bool sqlite_backup(const char *folder, const char *path, volatile sig_atomic_t *stop,
                            struct fault *fault);

#endif
