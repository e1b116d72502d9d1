/* VACUUM INTO reads in one transaction, which in WAL mode holds up no commit. Unlike a copy of the
 * pages, it leaves behind the free ones, with what deleted runs and read messages had in them. */
#include "journal/store/sqlite_backup.h"

#include "journal/store/sqlite_open.h"

enum {
    STEPS_BETWEEN_LOOKS = 1000
};

static int is_stopped(void *stop)
{
    return *(volatile sig_atomic_t *)stop;
}

bool sqlite_backup(const char *folder, const char *path, volatile sig_atomic_t *stop,
                   struct fault *fault)
{
    sqlite3_stmt *copy = NULL;
    struct database database;
    bool ok = database_open(&database, folder, STORE_READ, fault);

    if (ok) {
        sqlite3_progress_handler(database.db, STEPS_BETWEEN_LOOKS, is_stopped, (void *)stop);
        ok = sqlite3_prepare_v2(database.db, "VACUUM INTO ?1", -1, &copy, NULL) == SQLITE_OK &&
             sqlite3_bind_text(copy, 1, path, -1, SQLITE_STATIC) == SQLITE_OK &&
             sqlite3_step(copy) == SQLITE_DONE;
        if (!ok)
            database_fault(database.db, fault);
    }
    sqlite3_finalize(copy);
    database_close(&database);
    return ok;
}
