/* `cordon backup`: copies a data folder, even while its server runs. The copy is made in a hidden
 * folder beside its place, and takes its name only when all of it is on disk. */
#include "journal/store/sqlite_backup.h"
#include "proxy/base/atomic_file.h"
#include "proxy/base/content_key.h"
#include "proxy/cli/admin_token.h"
#include "proxy/cli/command.h"
#include "proxy/cli/key_files.h"
#include "proxy/cli/stored_runs.h"
#include "verifier/base/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct {
    const char *out;
    const char *data;
    const char *store;
    const char *signing_key;
} options = {.data = DEFAULT_DATA};

static const struct flag flags[] = {
    {"--out", "DIR", &flag_text, &options.out, .help = "the copy; it must not exist yet"},
    DATA_FLAG(&options.data),
    /* This flag notices CORDON_STORE, so that a folder which is no longer served is not copied. */
    {"--store", "URL", &flag_store, &options.store, .help = "refused: use pg_dump"},
    SIGNING_KEY_FLAG(&options.signing_key),
    {0},
};

struct backup {
    char parent[PATH_MAX];
    char draft[PATH_MAX];
    int64_t runs;
    int64_t entries;
    bool has_admin_token;
};

static volatile sig_atomic_t stopped;

static void stop(int number)
{
    (void)number;
    stopped = 1;
}

static bool cannot(const char *verb, const char *path, struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot %s %s: %s", verb, path, strerror(errno));
}

static bool join(char out[PATH_MAX], const char *folder, const char *name, struct fault *fault)
{
    return snprintf(out, PATH_MAX, "%s/%s", folder, name) < PATH_MAX ||
           FAULT(fault, FAULT_UNAVAILABLE, "the path of a folder is too long");
}

static bool sync_path(const char *path, struct fault *fault)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool ok = (fd >= 0 && fsync(fd) == 0) || cannot("sync", path, fault);

    if (fd >= 0)
        close(fd);
    return ok;
}

/* Calls `visit` with the name of each file that fits the pattern, until that fails. */
static bool each_file(const char *folder, const char *pattern, struct backup *backup,
                      bool (*visit)(struct backup *, const char *, struct fault *),
                      struct fault *fault)
{
    struct dirent **files;
    int count = scandir(folder, &files, NULL, NULL);
    bool ok = true;

    if (count < 0)
        return cannot("read", folder, fault);
    for (int i = 0; i < count; i++) {
        if (ok && fnmatch(pattern, files[i]->d_name, FNM_PERIOD) == 0)
            ok = visit(backup, files[i]->d_name, fault);
        free(files[i]);
    }
    free((void *)files);
    return ok;
}

static bool copy_file(struct backup *backup, const char *name, struct fault *fault)
{
    struct buf bytes = {0};
    struct source source;
    char path[PATH_MAX];
    bool ok;

    if (!join(path, options.data, name, fault))
        return false;
    source_open(&source, path);
    ok = (source_read_all(&source, &bytes) ||
          FAULT(fault, FAULT_UNAVAILABLE, "%s %s", path, source.error)) &&
         atomic_file_write(backup->draft, name, &bytes, false, fault);
    backup->has_admin_token |= strcmp(name, ADMIN_TOKEN_FILE) == 0;
    source_close(&source);
    buf_free(&bytes);
    return ok;
}

static bool remove_file(struct backup *backup, const char *name, struct fault *fault)
{
    char path[PATH_MAX];

    return join(path, backup->draft, name, fault) && unlink(path) == 0;
}

/* Keys are copied after the database, retired ones last, so a rotation meanwhile loses none. */
static bool copy_keys(struct backup *backup, struct fault *fault)
{
    struct key key = {0};
    bool ok;

    signer_choose(options.data, options.signing_key);
    ok = signer_load(&key, NULL, fault) &&
         key_file_write(backup->draft, SIGNER_FILE, &key, true, fault) &&
         each_file(options.data, CONTENT_KEY_FILE, backup, copy_file, fault) &&
         each_file(options.data, "retired-*.pem", backup, copy_file, fault);
    key_free(&key);
    return ok;
}

static bool count_run(void *context, const struct run_row *row, struct fault *fault)
{
    struct backup *backup = context;

    (void)fault;
    backup->runs++;
    backup->entries += row->entries;
    return true;
}

/* Counts in the copy, which also shows that it opens. */
static bool copy_database(struct backup *backup, struct fault *fault)
{
    struct store *copy = NULL;
    char path[PATH_MAX];
    bool ok = join(path, backup->draft, DATABASE_FILE, fault) &&
              sqlite_backup(options.data, path, &stopped, fault) && sync_path(path, fault) &&
              (copy = store_open(backup->draft, STORE_READ, fault)) != NULL &&
              stored_runs_visit(copy, count_run, backup, fault);

    store_close(copy);
    return ok;
}

/* The draft's path is absolute, or SQLite could take it for a "file:" URI. */
static bool make_draft(struct backup *backup, struct fault *fault)
{
    char out[PATH_MAX];
    const char *parent;

    if (lstat(options.out, &(struct stat){0}) == 0)
        return FAULT(fault, FAULT_UNAVAILABLE, "%s exists already: name a new folder with --out",
                     options.out);
    if (errno != ENOENT)
        return cannot("make", options.out, fault);
    snprintf(out, sizeof out, "%s", options.out);
    parent = dirname(out);
    return folder_make(parent, fault) &&
           (realpath(parent, backup->parent) != NULL || cannot("read", parent, fault)) &&
           join(backup->draft, backup->parent, ".cordon-backup-XXXXXX", fault) &&
           (mkdtemp(backup->draft) != NULL || cannot("make", options.out, fault));
}

/* Should something have taken the name meanwhile, rename replaces it only if it is an empty folder.
 */
static bool make_backup(struct backup *backup, struct fault *fault)
{
    if (!make_draft(backup, fault))
        return false;
    if (copy_database(backup, fault) && copy_keys(backup, fault) &&
        each_file(options.data, ADMIN_TOKEN_FILE, backup, copy_file, fault) &&
        sync_path(backup->draft, fault) && !stopped &&
        (rename(backup->draft, options.out) == 0 || cannot("make", options.out, fault)))
        return true;
    each_file(backup->draft, "*", backup, remove_file, fault);
    rmdir(backup->draft);
    return false;
}

static int run(void)
{
    struct backup backup = {0};
    struct fault fault = {0};

    if (options.store != NULL)
        return command_misused(&backup_command, "this copies a data folder. Back up the PostgreSQL "
                                                "store of --store or CORDON_STORE with pg_dump");
    if (options.out == NULL)
        return command_misused(&backup_command, "name the folder to make with --out DIR");
    umask(S_IRWXG | S_IRWXO);
    signal(SIGXFSZ, SIG_IGN);
    signal(SIGINT, stop);
    signal(SIGTERM, stop);
    if (!make_backup(&backup, &fault))
        return command_failed("no backup was made: %s", stopped ? "interrupted" : fault.detail);
    if (!sync_path(backup.parent, &fault))
        return command_failed("%s is whole, but a crash could lose it: %s", options.out,
                              fault.detail);
    if (!backup.has_admin_token)
        fprintf(stderr, "%s holds no admin token: serve the copy with CORDON_ADMIN_TOKEN too.\n",
                options.data);
    printf("Wrote %s. Runs: %" PRId64 ". Entries: %" PRId64 ".\n", options.out, backup.runs,
           backup.entries);
    return EXIT_SUCCESS;
}

const struct command backup_command = {
    .name = "backup",
    .synopsis = "--out DIR",
    .summary = "Copy a data folder, even while it is served",
    .flags = flags,
    .run = run,
};
