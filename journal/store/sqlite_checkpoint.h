/* Copies the write-ahead log into the database without holding up commits. A thread of its own does
 * the bulk, however long a reader has let the log grow. The writer copies only what was committed
 * meanwhile, since the log starts again only if nothing is left. */
#ifndef CORDON_JOURNAL_STORE_SQLITE_CHECKPOINT_H
#define CORDON_JOURNAL_STORE_SQLITE_CHECKPOINT_H

#include "verifier/base/base.h"

#include <pthread.h>
#include <sqlite3.h>
#include <stdatomic.h>

/* Starts zeroed. All its fields are private. */
struct checkpoints {
    sqlite3 *writer;
    int frames; /* In the log, and how many of those have been copied. */
    int copied;
    int retry_at;
    bool running;
    bool restarted; /* The log has started again since the thread did. */
    pthread_t thread;
    atomic_bool done;
    int copied_by_thread;
};

/* Takes over from SQLite's automatic checkpoints on the writer's connection. */
void checkpoints_start(struct checkpoints *checkpoints, sqlite3 *writer);
/* Between transactions: whether the database file alone now has the latest state, and no reader
 * needs an earlier one. If not, it has done what it could towards that. */
bool checkpoints_catch_up(struct checkpoints *checkpoints);
/* Cuts the log's file to nothing, unless that would mean a wait. Call it when caught up. */
void checkpoints_empty_log(struct checkpoints *checkpoints);
/* Call it before the writer's connection is closed. */
void checkpoints_stop(struct checkpoints *checkpoints);

#endif
