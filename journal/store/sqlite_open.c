#include "journal/store/sqlite_open.h"

#include "verifier/base/buf.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

/* The files of migrations/, in order. PRAGMA user_version counts those applied. */
extern const char *const sqlite_migrations[];

enum {
    OLDEST_READABLE = 1, /* No later migration has changed what a reader uses. */
};

void database_fault(sqlite3 *db, struct fault *fault)
{
    int code = sqlite3_errcode(db);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;

    fault_set(fault, damaged ? FAULT_DAMAGED : FAULT_UNAVAILABLE, "database: %s",
              sqlite3_errmsg(db));
}

static bool execute(sqlite3 *db, const char *sql, struct fault *fault)
{
    if (sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK)
        return true;
    database_fault(db, fault);
    return false;
}

static int latest_version(void)
{
    int count = 0;

    while (sqlite_migrations[count] != NULL)
        count++;
    return count;
}

static bool read_version(sqlite3 *db, int *version, struct fault *fault)
{
    sqlite3_stmt *query = NULL;
    bool ok = sqlite3_prepare_v2(db, "PRAGMA user_version", -1, &query, NULL) == SQLITE_OK &&
              sqlite3_step(query) == SQLITE_ROW;

    if (ok)
        *version = sqlite3_column_int(query, 0);
    else
        database_fault(db, fault);
    sqlite3_finalize(query);
    return ok;
}

static bool migrate(sqlite3 *db, int version, struct fault *fault)
{
    for (; sqlite_migrations[version] != NULL; version++) {
        char stamp[64];

        snprintf(stamp, sizeof stamp, "PRAGMA user_version = %d; COMMIT", version + 1);
        if (!execute(db, "BEGIN IMMEDIATE", fault) ||
            !execute(db, sqlite_migrations[version], fault) || !execute(db, stamp, fault))
            return false;
    }
    return true;
}

/* The lock is on the folder itself, so there is no lock file that someone could delete. */
static bool take_lock(struct database *database, const char *folder, struct fault *fault)
{
    database->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (database->lock >= 0 && flock(database->lock, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno == EWOULDBLOCK)
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "%s is in use by another cordon server: stop it, or choose another --data. A "
                     "command that cannot write there also keeps servers out until it ends",
                     folder);
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot lock %s: %s", folder, strerror(errno));
}

static bool lacks_file(const char *path, const char *suffix)
{
    char name[PATH_MAX + sizeof "-wal"];

    snprintf(name, sizeof name, "%s%s", path, suffix);
    return access(name, F_OK) != 0 && errno == ENOENT;
}

/* Even a reader makes the log and its index if they are not there, which it cannot do in a
 * read-only folder. It needs neither while nothing writes, so it keeps any server out. */
static bool must_read_alone(struct database *database, const char *folder, const char *path)
{
    if (access(folder, W_OK) == 0 || !(lacks_file(path, "-wal") || lacks_file(path, "-shm")))
        return false;
    database->lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return database->lock >= 0 && flock(database->lock, LOCK_SH | LOCK_NB) == 0;
}

/* An immutable database's log is not read. So if a crash has left one, the database is opened
 * without locks instead, in the mode that keeps the log's index in memory. */
static int open_alone(const char *path, int flags, sqlite3 **db)
{
    struct buf uri = {0};
    int code;

    if (!lacks_file(path, "-wal")) {
        code = sqlite3_open_v2(path, db, flags, "unix-none");
        return code != SQLITE_OK
                   ? code
                   : sqlite3_exec(*db, "PRAGMA locking_mode = EXCLUSIVE", NULL, NULL, NULL);
    }
    buf_add_text(&uri, "file:");
    for (; *path != '\0'; path++)
        buf_printf(&uri, "%%%02X", (unsigned char)*path);
    buf_add_text(&uri, "?immutable=1");
    code = uri.failed ? SQLITE_NOMEM : sqlite3_open_v2(uri.data, db, flags | SQLITE_OPEN_URI, NULL);
    buf_free(&uri);
    return code;
}

/* SQLite would count its memory under one lock for all threads, and nothing reads the count. */
__attribute__((constructor)) static void configure_library(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

bool database_open(struct database *database, const char *folder, enum store_mode mode,
                   struct fault *fault)
{
    const int flags =
        SQLITE_OPEN_NOMUTEX |
        (mode == STORE_WRITE ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY);
    char path[PATH_MAX];
    int version = 0;

    *database = (struct database){.lock = -1, .file = -1};
    if (snprintf(path, sizeof path, "%s/" DATABASE_FILE, folder) >= (int)sizeof path)
        return FAULT(fault, FAULT_UNAVAILABLE, "the path of the data folder is too long");
    if (mode == STORE_WRITE && !take_lock(database, folder, fault))
        return false;
    if ((mode == STORE_READ && must_read_alone(database, folder, path)
             ? open_alone(path, flags, &database->db)
             : sqlite3_open_v2(path, &database->db, flags, NULL)) != SQLITE_OK)
        return FAULT(fault, FAULT_UNAVAILABLE, "cannot open %s: %s", path,
                     strerror(sqlite3_system_errno(database->db)));
    sqlite3_busy_timeout(database->db, BUSY_TIMEOUT_MS);

    /* Until the version is known to be ours, even closing must not write to the file. */
    sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    if (!read_version(database->db, &version, fault))
        return false;
    if (version < 0 || version > latest_version())
        return FAULT(fault, FAULT_UNAVAILABLE,
                     "%s was written by a newer version of Cordon (storage version %d; this "
                     "version reads up to %d). It was left untouched: upgrade Cordon",
                     path, version, latest_version());
    if (mode == STORE_READ)
        return version >= OLDEST_READABLE ||
               FAULT(fault, FAULT_UNAVAILABLE,
                     "%s has storage version %d: start `cordon serve` on it once to bring it to %d",
                     path, version, latest_version());
    sqlite3_db_config(database->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    checkpoints_start(&database->checkpoints, database->db);
    return execute(database->db,
                   "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                   "PRAGMA journal_size_limit = 16777216",
                   fault) &&
           migrate(database->db, version, fault);
}

void database_close(struct database *database)
{
    checkpoints_stop(&database->checkpoints);
    sqlite3_close(database->db);
    if (database->file >= 0)
        close(database->file);
    if (database->lock >= 0)
        close(database->lock);
}
