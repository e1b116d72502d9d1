/* Beside the export, a run's folder has a label: one line, with the team's alias, when its line
 * began, the run's place in that line, the folder's name and the journal's head. The label tells
 * Cordon which folders it made, and sorting the labels puts a line in order. */
#include "proxy/retention/archive.h"

#include "proxy/base/atomic_file.h"
#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/base/signer.h"
#include "proxy/base/text.h"
#include "proxy/export/folder.h"
#include "proxy/retention/archive_audit.h"
#include "proxy/retention/late_vouchers.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define LABEL_FILE "archived.txt"

enum {
    LABEL_SIZE = 512,
    MOST_NAMES = 10000,    /* That are tried for one run id. */
    ENTRY_BYTES = 2048,    /* About what an entry takes in an export, in its two forms. */
    LONGEST_FOLDER = 3000, /* So that every path below it fits. */
    SUFFIX_BYTES = 4,
};

struct path {
    char text[PATH_MAX];
};

static struct {
    const char *folder;
    const char *data;
} archive;

static struct path path_of(const char *before, const char *name, const char *after)
{
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/%s%s%s", archive.folder, before, name, after);
    return path;
}

static bool cannot(const char *verb, const char *path, struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot %s %s: %s", verb, path, strerror(errno));
}

bool archive_prepare(const char *folder, const char *data, struct fault *fault)
{
    struct stat info;

    archive.folder = folder;
    archive.data = data;
    if (strlen(folder) > LONGEST_FOLDER)
        return FAULT(fault, FAULT_UNAVAILABLE, "--archive is limited to %d bytes", LONGEST_FOLDER);
    return folder_make(folder, fault) &&
           ((stat(folder, &info) == 0 && S_ISDIR(info.st_mode)) ||
            FAULT(fault, FAULT_UNAVAILABLE, "--archive takes a folder, and %s is none", folder));
}

static size_t write_label(const struct archived_run *run, char out[LABEL_SIZE])
{
    char head[DIGEST_TEXT_SIZE];

    return (size_t)snprintf(out, LABEL_SIZE, "%s %013" PRId64 " %09" PRId64 " %s %s\n",
                            run->retention.alias, run->retention.line_began_at,
                            run->retention.place, run->name, digest_format(&run->row.head, head));
}

static bool has_own_label(const struct archived_run *run)
{
    const int fd =
        open(path_of("", run->name, "/" LABEL_FILE).text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char own[LABEL_SIZE], found[LABEL_SIZE];
    const size_t len = write_label(run, own);
    bool same;

    if (fd < 0)
        return false;
    same = read(fd, found, sizeof found) == (ssize_t)len && memcmp(own, found, len) == 0;
    close(fd);
    return same;
}

static bool is_vacant(const char *path)
{
    DIR *folder = opendir(path);
    size_t names = 0;
    struct stat info;

    if (folder == NULL)
        return lstat(path, &info) != 0; /* Writing will say why, if it is not just missing. */
    while (names <= 2 && readdir(folder) != NULL)
        names++;
    closedir(folder);
    return names <= 2 && lstat(path, &info) == 0 && S_ISDIR(info.st_mode);
}

bool archive_find(struct archived_run *run, struct fault *fault)
{
    const char *id = run->row.run_id;

    /* No valid run id has '.' or '/', but the database may have come from anywhere. */
    if (id[0] == '\0' || strpbrk(id, "./") != NULL)
        return FAULT(fault, FAULT_DAMAGED, "the run's stored id is damaged");
    for (int number = 1; number <= MOST_NAMES; number++) {
        if (number == 1)
            snprintf(run->name, sizeof run->name, "%s", id);
        else
            snprintf(run->name, sizeof run->name, "%s.%d", id, number);
        if ((run->is_there = has_own_label(run)) || is_vacant(path_of("", run->name, "").text))
            return true;
    }
    return FAULT(fault, FAULT_UNAVAILABLE, "%s has %d other folders for this run id",
                 archive.folder, MOST_NAMES);
}

/* Drops the pages too, so that the next read is from the disk. A read-only disk has nothing to
 * sync. */
static bool sync_path(int folder, const char *name)
{
    const int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool ok;

    if (fd < 0)
        return false;
    if ((ok = fsync(fd) == 0 || errno == EROFS))
        posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    close(fd);
    return ok;
}

/* The listing includes the folder itself and the archive. */
static bool sync_folder(const char *path, struct fault *fault)
{
    DIR *folder = opendir(path);
    bool ok =
        folder != NULL || FAULT(fault, FAULT_DAMAGED, "cannot read %s: %s", path, strerror(errno));

    for (const struct dirent *file; ok && (file = readdir(folder)) != NULL;)
        ok = sync_path(dirfd(folder), file->d_name) ||
             FAULT(fault, FAULT_DAMAGED, "cannot sync %s/%s: %s", path, file->d_name,
                   strerror(errno));
    if (folder != NULL)
        closedir(folder);
    return ok;
}

static bool verify_folder(struct store *store, const struct run_row *row, const char *path,
                          struct fault *fault)
{
    return sync_folder(path, fault) && archive_audit(store, row, path, archive.data, fault);
}

bool archive_verify(struct store *store, const struct archived_run *run, struct fault *fault)
{
    const struct path path = path_of("", run->name, "");

    return late_vouchers_add(store, &run->row, path.text, fault) &&
           verify_folder(store, &run->row, path.text, fault);
}

/* A draft may be left from a crash. Only Cordon writes in one. Its files go by their paths, since a
 * node that shares the archive may give the draft the run's name meanwhile. */
static void remove_draft(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;

    if (folder == NULL)
        return;
    for (const struct dirent *file; (file = readdir(folder)) != NULL;) {
        struct path each;

        if (snprintf(each.text, sizeof each.text, "%s/%s", path, file->d_name) < PATH_MAX)
            unlink(each.text);
    }
    closedir(folder);
    rmdir(path);
}

/* An archive on the store's disk must not eat the space that is kept for the defence. */
static bool leaves_reserve(const struct run_row *row, struct fault *fault)
{
    struct stat own, database;
    struct statvfs disk;
    struct path path;

    snprintf(path.text, sizeof path.text, "%s/" DATABASE_FILE, archive.data);
    return stat(archive.folder, &own) != 0 || stat(path.text, &database) != 0 ||
           own.st_dev != database.st_dev || statvfs(archive.folder, &disk) != 0 ||
           (uint64_t)disk.f_bavail * disk.f_frsize >=
               limits.free_disk_bytes + (uint64_t)row->entries * ENTRY_BYTES ||
           FAULT(fault, FAULT_UNAVAILABLE,
                 "%s is on the store's disk, which has no room above --min-free-disk",
                 archive.folder);
}

static bool add_label(const struct archived_run *run, const char *folder, struct fault *fault)
{
    char label[LABEL_SIZE];

    return atomic_file_put(folder, LABEL_FILE, label, write_label(run, label), fault);
}

static bool write_export(struct store *store, const struct run_row *row, const char *folder,
                         struct fault *fault)
{
    struct key key = {0};
    char *notes = NULL;
    size_t size;
    const struct folder_export export = {row, &key, .from_seq = EXPORT_DEFAULT,
                                         .notes = open_memstream(&notes, &size)};
    const bool ok = (export.notes != NULL || FAULT_NO_MEMORY(fault)) &&
                    signer_load(&key, store, fault) &&
                    export_folder_write(store, &export, folder, fault);

    if (export.notes != NULL)
        fclose(export.notes);
    for (char *rest = notes, *line; (line = strsep(&rest, "\n")) != NULL && *line != '\0';)
        log_run(LOG_WARNING, row->run_id, "archiving %s", line);
    free(notes);
    key_free(&key);
    return ok;
}

/* Someone may have added to the folder, and it may show how it was damaged, so it is not removed.
 */
static bool move_aside(const struct archived_run *run, struct fault *fault)
{
    const struct path path = path_of("", run->name, "");
    char suffix[sizeof ".old-" + (size_t)2 * SUFFIX_BYTES];

    if (!text_random(stpcpy(suffix, ".old-"), SUFFIX_BYTES))
        return FAULT(fault, FAULT_UNAVAILABLE, "the system has no randomness");
    return rename(path.text, path_of(".", run->name, suffix).text) == 0 || errno == ENOENT ||
           cannot("move", path.text, fault);
}

/* Renaming a folder replaces nothing but an empty one. */
bool archive_write(struct store *store, struct archived_run *run, struct fault *fault)
{
    const struct path draft = path_of(".", run->row.run_id, ".draft");
    bool ok;

    remove_draft(draft.text);
    ok = folder_make(archive.folder, fault) && leaves_reserve(&run->row, fault) &&
         archive_find(run, fault) &&
         (mkdir(draft.text, 0777) == 0 || cannot("make", draft.text, fault)) &&
         write_export(store, &run->row, draft.text, fault) && add_label(run, draft.text, fault) &&
         verify_folder(store, &run->row, draft.text, fault) &&
         (!run->is_there || !has_own_label(run) || move_aside(run, fault)) &&
         (rename(draft.text, path_of("", run->name, "").text) == 0 ||
          cannot("rename", draft.text, fault)) &&
         (sync_path(AT_FDCWD, archive.folder) || cannot("sync", archive.folder, fault));
    remove_draft(draft.text);
    run->is_there = ok;
    return ok;
}
