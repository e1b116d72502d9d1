#include "proxy/export/content.h"

#include "proxy/content/vault.h"
#include "verifier/evidence/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define DRAFT_FOLDER "." CONTENT_FOLDER ".draft"

enum {
    SETTLE_PAUSE_US = 100 * 1000,
    MOST_PAUSES = 10,
};

struct path {
    char text[PATH_MAX];
};

struct draft {
    struct vault vault;
    int folder;
    struct buf bytes;
    int64_t count;
};

static struct path join(const char *folder, const char *name)
{
    struct path path;

    if (snprintf(path.text, sizeof path.text, "%s/%s", folder, name) >= PATH_MAX)
        path.text[0] = '\0';
    return path;
}

static bool cannot_write(struct fault *fault)
{
    return FAULT(fault, FAULT_UNAVAILABLE, "cannot write the content: %s", strerror(errno));
}

bool export_content_settle(struct store *store, const struct run_row *row, struct fault *fault)
{
    struct kept_ledger ledger;
    int64_t before = 0;

    for (int pauses = 0; !row->sealed && pauses < MOST_PAUSES; pauses++) {
        if (!kept_ledger_read(store, row->key, &ledger, NULL, fault))
            return false;
        if (ledger.next_id + ledger.missed == before)
            break;
        before = ledger.next_id + ledger.missed;
        usleep(SETTLE_PAUSE_US);
    }
    return true;
}

/* Leaves any file that is not named as a piece, and then the folder too. */
static void remove_pieces(const char *path)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd >= 0 ? fdopendir(fd) : NULL;

    if (folder == NULL)
        return;
    for (const struct dirent *file; (file = readdir(folder)) != NULL;) {
        if (fnmatch("+([0-9]).@(body|request|arguments|result|event-+([0-9]))", file->d_name,
                    FNM_EXTMATCH) == 0)
            unlinkat(fd, file->d_name, 0);
    }
    closedir(folder);
    rmdir(path);
}

static bool write_piece(void *context, const struct kept_piece *piece, struct fault *fault)
{
    static const char *const parts[] = {"body", "request", "arguments", "result"};
    struct draft *draft = context;
    char name[64];
    FILE *file;
    bool ok;

    if (kept_piece_is_absent(piece) || !vault_read(&draft->vault, piece, &draft->bytes, fault))
        return fault->kind == FAULT_NONE;
    if (piece->part < PART_EVENT)
        snprintf(name, sizeof name, "%" PRId64 ".%s", piece->seq, parts[piece->part]);
    else
        snprintf(name, sizeof name, "%" PRId64 ".event-%" PRId64, piece->seq,
                 piece->part - PART_EVENT);
    file = fdopen(
        openat(draft->folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR),
        "wb");
    if (file == NULL)
        return cannot_write(fault);
    ok = fwrite(buf_text(&draft->bytes), 1, draft->bytes.len, file) == draft->bytes.len;
    draft->count++;
    return (fclose(file) == 0 && ok) || cannot_write(fault);
}

bool export_content_draft(struct store *store, const struct run_row *row, const char *folder,
                          int64_t *count, struct fault *fault)
{
    const struct path path = join(folder, DRAFT_FOLDER);
    struct draft draft = {.folder = -1};
    bool ok = vault_open(&draft.vault, store, row->key, row->run_id, fault);

    if (ok && draft.vault.ledger.lifetime > 0)
        ok = ((mkdir(path.text, S_IRWXU) == 0 &&
               (draft.folder = open(path.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) >= 0) ||
              cannot_write(fault)) &&
             kept_pieces_visit(store, row->key, 0, row->entries, write_piece, &draft, fault) &&
             (syncfs(draft.folder) == 0 || cannot_write(fault));
    if (draft.folder >= 0)
        close(draft.folder);
    *count = draft.count;
    vault_close(&draft.vault);
    buf_free(&draft.bytes);
    return ok;
}

bool export_content_publish(const char *folder, struct fault *fault)
{
    const struct path path = join(folder, CONTENT_FOLDER);

    remove_pieces(path.text);
    return rename(join(folder, DRAFT_FOLDER).text, path.text) == 0 || errno == ENOENT ||
           cannot_write(fault);
}

void export_content_drop_draft(const char *folder)
{
    remove_pieces(join(folder, DRAFT_FOLDER).text);
}
