/* A SQLite VFS whose writes, truncations and syncs go wrong as planned. It keeps what each unsynced
 * change replaced, so that a power cut can put that back. */
#include "test/faults/faults.h"

#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>

void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");

struct undo {
    struct undo *older;
    sqlite3_file *file;
    sqlite3_int64 file_size;
    sqlite3_int64 offset;
    int len;
    char bytes[];
};

enum {
    LARGEST_WRITE = 65536 /* SQLite's own VFS takes no larger write. */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct undo *unsynced; /* Newest first. */
static sqlite3_vfs *own_vfs;

/* Lies behind the file of SQLite's own VFS, whose methods differ with the sort of file. */
struct shim {
    const sqlite3_io_methods *own;
    sqlite3_io_methods methods;
};

static struct shim *shim_of(sqlite3_file *file)
{
    return (struct shim *)((char *)file + own_vfs->szOsFile);
}

static sqlite3_int64 size_of(sqlite3_file *file)
{
    sqlite3_int64 size = 0;

    file->pMethods->xFileSize(file, &size);
    return size;
}

static void remember(sqlite3_file *file, sqlite3_int64 offset, int len)
{
    struct undo *undo = real_calloc(1, sizeof *undo + (size_t)len);

    if (undo == NULL)
        abort();
    *undo = (struct undo){unsynced, file, size_of(file), offset, len};
    file->pMethods->xRead(file, undo->bytes, len, offset); /* Past the end, it gives zeros. */
    unsynced = undo;
}

static void forget(const sqlite3_file *file)
{
    for (struct undo **link = &unsynced, *undo; (undo = *link) != NULL;) {
        if (undo->file == file) {
            *link = undo->older;
            free(undo);
        } else {
            link = &undo->older;
        }
    }
}

static void lose_unsynced(bool all)
{
    bool lose = all;

    for (const struct undo *undo = unsynced; undo != NULL; undo = undo->older) {
        const sqlite3_io_methods *own = shim_of(undo->file)->own;

        if (lose)
            own->xWrite(undo->file, undo->bytes, undo->len, undo->offset);
        if (all)
            own->xTruncate(undo->file, undo->file_size);
        lose = all || !lose;
    }
}

/* Takes the lock. Returns only if the process is to live. */
static enum mishap begin_step(void)
{
    enum mishap mishap;

    pthread_mutex_lock(&lock);
    mishap = plan_disk_step();
    if (mishap == MISHAP_POWER_CUT || mishap == MISHAP_TORN_CUT)
        lose_unsynced(mishap == MISHAP_POWER_CUT);
    if (mishap == MISHAP_POWER_CUT || mishap == MISHAP_TORN_CUT || mishap == MISHAP_KILL)
        raise(SIGKILL);
    return mishap;
}

static int end_step(int status)
{
    pthread_mutex_unlock(&lock);
    return status;
}

static int shim_write(sqlite3_file *file, const void *bytes, int len, sqlite3_int64 offset)
{
    enum mishap mishap = begin_step();
    bool fails = mishap == MISHAP_IO_ERROR || mishap == MISHAP_DISK_FULL;
    int status;

    if (mishap == MISHAP_DISK_FULL)
        len /= 2; /* What still fitted. */
    if (mishap == MISHAP_IO_ERROR)
        return end_step(SQLITE_IOERR_WRITE);
    remember(file, offset, len);
    status = shim_of(file)->own->xWrite(file, bytes, len, offset);
    return end_step(fails ? SQLITE_FULL : status);
}

static int shim_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    if (begin_step() == MISHAP_IO_ERROR)
        return end_step(SQLITE_IOERR_TRUNCATE);
    for (sqlite3_int64 at = size; at < size_of(file); at += LARGEST_WRITE)
        remember(file, at, LARGEST_WRITE);
    return end_step(shim_of(file)->own->xTruncate(file, size));
}

/* The only power cuts are those above, so the real disk need not be waited for. */
static int shim_sync(sqlite3_file *file, int flags)
{
    enum mishap mishap = begin_step();

    (void)flags;
    if (mishap == MISHAP_IO_ERROR || mishap == MISHAP_DISK_FULL)
        return end_step(SQLITE_IOERR_FSYNC);
    if (mishap != MISHAP_FALSE_SYNC)
        forget(file);
    return end_step(SQLITE_OK);
}

static int shim_close(sqlite3_file *file)
{
    pthread_mutex_lock(&lock);
    forget(file);
    pthread_mutex_unlock(&lock);
    return shim_of(file)->own->xClose(file);
}

static int shim_open(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags, int *out)
{
    int status = own_vfs->xOpen(own_vfs, name, file, flags, out);
    struct shim *shim = shim_of(file);

    (void)vfs;
    if (status != SQLITE_OK)
        return status;
    *shim = (struct shim){file->pMethods, *file->pMethods};
    shim->methods.xWrite = shim_write;
    shim->methods.xTruncate = shim_truncate;
    shim->methods.xSync = shim_sync;
    shim->methods.xClose = shim_close;
    file->pMethods = &shim->methods;
    return SQLITE_OK;
}

void disk_install(void)
{
    static sqlite3_vfs vfs;

    own_vfs = sqlite3_vfs_find(NULL);
    vfs = *own_vfs;
    vfs.zName = "faulty";
    vfs.szOsFile += (int)sizeof(struct shim);
    vfs.xOpen = shim_open;
    if (sqlite3_vfs_register(&vfs, 1) != SQLITE_OK)
        abort();
}
