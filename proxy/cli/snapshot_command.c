/* `cordon snapshot`: lists the digests of a folder's files, for a run's "snapshot". */
#include "proxy/cli/command.h"
#include "verifier/base/digest.h"

#include <errno.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *folder;

static const struct flag flags[] = {{0}};

struct survey {
    struct buf digests; /* An array of struct digest. */
    size_t skipped;
};

/* Reads in pieces, since a document may be larger than memory. Returns 0 or an errno. */
static int hash_file(const char *path, struct digest *digest)
{
    static char piece[64 * 1024];
    FILE *file = fopen(path, "re");
    struct hasher hasher;

    if (file == NULL)
        return errno;
    hasher_start(&hasher);
    while (!feof(file) && !ferror(file))
        hasher_add(&hasher, piece, fread(piece, 1, sizeof piece, file));
    int error = ferror(file) ? errno : 0;

    *digest = hasher_end(&hasher);
    fclose(file);
    return error;
}

/* Returns 0 or an errno. */
static int visit(const FTSENT *item, struct survey *survey)
{
    struct digest digest = {0};

    if (item->fts_info == FTS_DNR || item->fts_info == FTS_ERR || item->fts_info == FTS_NS)
        return item->fts_errno;
    if (item->fts_info == FTS_D || item->fts_info == FTS_DP)
        return 0;
    if (item->fts_level == FTS_ROOTLEVEL)
        return ENOTDIR;
    if (item->fts_info != FTS_F) {
        survey->skipped++;
        return 0;
    }
    int error = hash_file(item->fts_accpath, &digest);

    buf_add(&survey->digests, &digest, sizeof digest);
    return survey->digests.failed ? ENOMEM : error;
}

static int cannot_read(const char *path, int error)
{
    return command_failed("cannot read %s: %s", path, strerror(error));
}

/* Follows the folder's own name if that is a link, and no link inside it. The exit code. */
static int walk_folder(struct survey *survey)
{
    char *roots[] = {(char *)folder, NULL};
    FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
    int status = EXIT_SUCCESS;

    if (tree == NULL)
        return cannot_read(folder, errno);
    while (status == EXIT_SUCCESS) {
        const FTSENT *item = fts_read(tree);
        int error = item != NULL ? visit(item, survey) : errno;

        if (error != 0)
            status = cannot_read(item != NULL ? item->fts_path : folder, error);
        if (item == NULL)
            break;
    }
    fts_close(tree);
    return status;
}

static int print_sorted(struct buf *list)
{
    struct digest *digests = (struct digest *)(void *)list->data;
    size_t count = list->len / sizeof *digests;
    char text[DIGEST_TEXT_SIZE];

    if (count == 0)
        return command_failed("there is no regular file under %s", folder);
    qsort(digests, count, sizeof *digests, digest_compare);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || !digest_equal(&digests[i], &digests[i - 1]))
            printf("%s\n  \"%s\"", i == 0 ? "[" : ",", digest_format(&digests[i], text));
    }
    puts("\n]");
    return EXIT_SUCCESS;
}

static int run(void)
{
    struct survey survey = {0};

    if (folder == NULL || folder[0] == '\0')
        return command_misused(&snapshot_command, "name the folder of documents: DIR");
    int status = walk_folder(&survey);

    if (survey.skipped > 0)
        fprintf(stderr, "cordon: links and special files left out: %zu\n", survey.skipped);
    if (status == EXIT_SUCCESS)
        status = print_sorted(&survey.digests);
    buf_free(&survey.digests);
    return status;
}

const struct command snapshot_command = {
    .name = "snapshot",
    .synopsis = "DIR",
    .summary = "Print the digests of the files under a folder, as a run's \"snapshot\"",
    .flags = flags,
    .operand = &folder,
    .run = run,
};
