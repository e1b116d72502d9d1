#include "journal/store/sqlite_checkpoint.h"

#include "journal/store/sqlite_open.h"

/* Each is a number of frames, which hold a page each. */
enum {
    DUE = 1000,
    WRITERS_SHARE = 500,
    RETRY = 100,
    OVERDUE = 16000, /* From here on, a large commit pays for copying itself. */
};

static void *copy_bulk(void *argument)
{
    struct checkpoints *checkpoints = argument;
    sqlite3 *db = NULL;

    /* The first statement opens the log. */
    if (sqlite3_open_v2(sqlite3_db_filename(checkpoints->writer, "main"), &db,
                        SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK ||
        sqlite3_exec(db, "PRAGMA synchronous = FULL; PRAGMA user_version", NULL, NULL, NULL) !=
            SQLITE_OK ||
        sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_PASSIVE, NULL,
                                  &checkpoints->copied_by_thread) != SQLITE_OK)
        checkpoints->copied_by_thread = -1;
    sqlite3_close(db);
    atomic_store(&checkpoints->done, true);
    return NULL;
}

/* Some versions of SQLite lose commits if the log starts again just as a checkpoint begins. The log
 * cannot while a frame is uncopied, so the thread is started only then, and never beside another
 * checkpoint. */
static void start_thread(struct checkpoints *checkpoints)
{
    atomic_store(&checkpoints->done, false);
    checkpoints->restarted = false;
    checkpoints->retry_at = checkpoints->frames + RETRY;
    checkpoints->running = pthread_create(&checkpoints->thread, NULL, copy_bulk, checkpoints) == 0;
}

static bool thread_is_busy(struct checkpoints *checkpoints)
{
    if (checkpoints->running && atomic_load(&checkpoints->done)) {
        checkpoints_stop(checkpoints);
        if (!checkpoints->restarted && checkpoints->copied_by_thread >= 0)
            checkpoints->copied = checkpoints->copied_by_thread;
    }
    return checkpoints->running;
}

static bool copy_rest(struct checkpoints *checkpoints, int mode)
{
    int frames, copied;

    if (sqlite3_wal_checkpoint_v2(checkpoints->writer, "main", mode, &frames, &copied) != SQLITE_OK)
        return false;
    checkpoints->frames = frames;
    checkpoints->copied = copied;
    return copied == frames;
}

static int after_commit(void *argument, sqlite3 *db, const char *name, int frames)
{
    struct checkpoints *checkpoints = argument;
    const bool busy = thread_is_busy(checkpoints);
    int share = WRITERS_SHARE;

    (void)db;
    (void)name;
    if (frames <= checkpoints->frames) {
        checkpoints->restarted = true;
        checkpoints->copied = checkpoints->retry_at = 0;
    } else if (frames >= OVERDUE && checkpoints->frames > 0) {
        share += frames - checkpoints->frames;
    }
    checkpoints->frames = frames;
    if (busy || frames < DUE)
        return SQLITE_OK;
    if (frames - checkpoints->copied <= share)
        copy_rest(checkpoints, SQLITE_CHECKPOINT_PASSIVE);
    else if (frames >= checkpoints->retry_at)
        start_thread(checkpoints);
    return SQLITE_OK;
}

void checkpoints_start(struct checkpoints *checkpoints, sqlite3 *writer)
{
    checkpoints->writer = writer;
    sqlite3_wal_hook(writer, after_commit, checkpoints);
}

bool checkpoints_catch_up(struct checkpoints *checkpoints)
{
    if (thread_is_busy(checkpoints))
        return false;
    if (checkpoints->frames - checkpoints->copied <= WRITERS_SHARE)
        return copy_rest(checkpoints, SQLITE_CHECKPOINT_PASSIVE);
    start_thread(checkpoints);
    return false;
}

void checkpoints_empty_log(struct checkpoints *checkpoints)
{
    sqlite3_busy_timeout(checkpoints->writer, 0);
    if (copy_rest(checkpoints, SQLITE_CHECKPOINT_TRUNCATE))
        checkpoints->retry_at = 0;
    sqlite3_busy_timeout(checkpoints->writer, BUSY_TIMEOUT_MS);
}

void checkpoints_stop(struct checkpoints *checkpoints)
{
    if (checkpoints->running)
        pthread_join(checkpoints->thread, NULL);
    checkpoints->running = false;
}
