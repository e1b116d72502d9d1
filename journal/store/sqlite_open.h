/* Opening the SQLite database in a data folder: the lock, the version check, the migrations. */
#ifndef CORDON_JOURNAL_STORE_SQLITE_OPEN_H
#define CORDON_JOURNAL_STORE_SQLITE_OPEN_H

#include "journal/store/sqlite_checkpoint.h"
#include "journal/store/store.h"

#include <sqlite3.h>

enum {
    BUSY_TIMEOUT_MS = 2000
};

struct database {
    sqlite3 *db;
    int lock; /* The descriptor that holds the folder's lock, or -1. */
    struct checkpoints checkpoints;
    /* The rest is for sqlite_reclaim.c. The file is -1 until it needs it, and is closed last, since
     * closing any descriptor of a file drops all the process's locks on it. */
    int file;
    uint32_t trunk;
    uint32_t last_hole;
};

/* Close the database afterwards, whether this succeeds or not. */
MUST_USE bool database_open(struct database *database, const char *folder, enum store_mode mode,
                            struct fault *fault);
void database_close(struct database *database);
/* Turns the connection's last error into a fault. */
void database_fault(sqlite3 *db, struct fault *fault);

#endif
