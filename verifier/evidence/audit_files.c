/* Where an audit's files are: in a folder, in an archive, or beside the one that was named. */
#include "verifier/evidence/audit_steps.h"
#include "verifier/evidence/layer_check.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

static const char *const names[] = {ALL_FILE_NAMES};

static bool is_archive(const struct audit *audit)
{
    return audit->archive.file != NULL;
}

/* A file that is there but cannot be opened, a dangling link too, must not pass for none. */
static bool look_for(struct audit *audit, enum export_file file)
{
    const char *slash = strrchr(audit->path, '/');
    struct buf *path = &audit->paths[file];
    struct stat info;

    if (audit->whole)
        buf_printf(path, "%s%s", audit->path, slash != NULL && slash[1] == '\0' ? "" : "/");
    else
        buf_add(path, audit->path, slash != NULL ? (size_t)(slash + 1 - audit->path) : 0);
    buf_add_text(path, names[file]);
    if (path->failed)
        return no_verdict(audit, audit->path, "out of memory");
    if (is_archive(audit) ? audit->archive.files[file].offset == 0
                          : lstat(path->data, &info) != 0 && errno == ENOENT)
        path->len = 0;
    return true;
}

void audit_open_file(struct audit *audit, enum export_file file, struct source *source)
{
    const struct extent *extent = &audit->archive.files[file];

    if (is_archive(audit))
        source_of_part(source, &audit->named, extent->offset, extent->size);
    else if (!audit->whole && (file == FILE_RECORD || file == FILE_SIGNED_RECORD))
        /* The named file may be a pipe, which cannot be opened twice. */
        source_of_part(source, &audit->named, 0, source_size(&audit->named));
    else
        source_open(source, audit->paths[file].data);
}

static bool find_export(struct audit *audit)
{
    /* A required checkpoint makes signatures required too. Otherwise a folder stripped of them
     * would pass, with any entries after the checkpoint. */
    bool any_signed = audit->requirements.checkpoint_count > 0;

    for (int file = 0; file < FILE_ANY_COUNT; file++) {
        if (!look_for(audit, file))
            return false;
        any_signed |= file >= FILE_SIGNED_RECORD && audit_has(audit, file);
    }
    if (any_signed && audit->keys.count == 0 && !audit->keys.waived)
        return no_verdict(audit, audit->path,
                          "a signed export needs the signer's public key: give it with --key");
    for (int file = 0; any_signed && file <= FILE_CHECKPOINT; file++) {
        if (!audit_has(audit, file))
            return deny(audit, file, RULE_EXPORT_INCOMPLETE,
                        "this file of a signed export is missing");
    }
    if (any_signed)
        audit->requirements.checkpoints[audit->requirements.checkpoint_count++].path =
            audit->paths[FILE_CHECKPOINT].data;
    if (!content_check_open(&audit->content, audit->path,
                            is_archive(audit) ? &audit->archive : NULL))
        return no_verdict(audit, buf_text(&audit->content.folder), audit->content.error);
    return audit_has(audit, FILE_RECORD) ||
           no_verdict(audit, audit->path,
                      is_archive(audit) ? "this archive has no record.json"
                                        : "this folder has no record.json");
}

/* A file named as an envelope must be one: with a checkpoint to use the key on, a bare record
 * could otherwise stand in for it. */
static bool named_as_envelope(const struct audit *audit)
{
    return strstr(basename(audit->path), ".dsse") != NULL &&
           audit->requirements.checkpoint_count > 0;
}

static bool find_beside(struct audit *audit, struct source *named)
{
    enum export_file file =
        named_as_envelope(audit) || envelope_is(named) ? FILE_SIGNED_RECORD : FILE_RECORD;

    if (file == FILE_RECORD && layer_contract_is(named))
        return no_verdict(audit, audit->path,
                          "a layer-contract receipt needs --key-file and --keyid");
    buf_add_text(&audit->paths[file], audit->path);
    if (audit->paths[file].failed || named->error[0] != '\0')
        return no_verdict(audit, audit->path,
                          named->error[0] != '\0' ? named->error : "out of memory");
    return look_for(audit, FILE_RECEIPT) &&
           (file == FILE_RECORD || look_for(audit, FILE_SIGNED_RECEIPT));
}

/* No one must be left believing that a signature was checked when none was. */
static bool keys_fit_files(struct audit *audit)
{
    bool needed = audit_has(audit, FILE_SIGNED_RECORD) || audit->requirements.checkpoint_count > 0;

    if (needed && audit->keys.count == 0 && !audit->keys.waived)
        return no_verdict(
            audit, audit->path,
            "an envelope or a checkpoint needs the signer's public key: give it with --key");
    return needed || audit->keys.count == 0 ||
           no_verdict(
               audit, audit->path,
               "--key has nothing to check: this is no envelope in valid JSON, and there is no "
               "--checkpoint");
}

bool audit_find_files(struct audit *audit)
{
    struct source *named = &audit->named;
    struct stat info;

    if (!(audit->whole = stat(audit->path, &info) == 0 && S_ISDIR(info.st_mode))) {
        source_open(named, audit->path);
        audit->whole = archive_is(named);
        if (audit->whole ? !archive_open(&audit->archive, named) : named->error[0] != '\0')
            return no_verdict(audit, audit->path, named->error);
    }
    if (!(audit->whole ? find_export(audit) : find_beside(audit, named)) || !keys_fit_files(audit))
        return false;
    for (int file = 0; file < FILE_CHECKPOINT; file++) {
        if (audit_has(audit, file))
            audit_open_file(audit, file, &audit->sources[file]);
    }
    return true;
}
