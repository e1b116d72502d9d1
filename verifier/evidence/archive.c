#include "verifier/evidence/archive.h"

#include "verifier/base/sorter.h"

#include <strings.h>

#define MAC_PREFIX "._"

static const char *const names[] = {ALL_FILE_NAMES, CONTENT_FOLDER};

/* A member, by the digest of its path in lower case. */
struct listed {
    struct digest path;
    uint64_t offset;
};

bool archive_is(struct source *file)
{
    static const struct {
        const char *magic;
        const char *kind;
    } others[] = {
        {"PK\3\4", "a zip"}, {"\x1f\x8b", "a gzip"},         {"\xfd\x37zXZ", "an xz"},
        {"BZh", "a bzip2"},  {"\x28\xb5\x2f\xfd", "a zstd"}, {"7z\xbc\xaf", "a 7z"},
    };
    struct buf start = {0};

    if (tar_is(file))
        return true;
    (void)!source_read(file, 0, 8, &start);
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (strncmp(buf_text(&start), others[i].magic, strlen(others[i].magic)) == 0)
            source_fail(file,
                        "this is %s file, and only a plain tar is read: unpack it, and name the "
                        "export's folder",
                        others[i].kind);
    }
    buf_free(&start);
    return false;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *next_part(const char *path)
{
    path += strcspn(path, "/");
    return path + (*path == '/');
}

/* FILE_ANY_COUNT if it is not the name of one. */
static enum export_file file_named(const char *name)
{
    int file = 0;

    while (file < FILE_ANY_COUNT && strcmp(name, names[file]) != 0)
        file++;
    return (enum export_file)file;
}

/* The rest of the path from its first part that an export uses, in any case, or else NULL. */
static const char *from_export_name(const char *path)
{
    for (; *path != '\0'; path = next_part(path)) {
        const size_t len = strcspn(path, "/");

        for (size_t i = 0; i < COUNT_OF(names); i++) {
            if (strlen(names[i]) == len && strncasecmp(path, names[i], len) == 0)
                return path;
        }
    }
    return NULL;
}

/* macOS folds some other characters into ASCII. Windows drops a last dot or space, takes a colon
 * for a part of another file, and gives each file a second name such as RECORD~1.JSO. */
static bool is_portable(const char *path)
{
    for (; *path != '\0'; path = next_part(path)) {
        const size_t len = starts_with(path, MAC_PREFIX) ? 0 : strcspn(path, "/");

        for (size_t i = 0; i < len; i++) {
            if (path[i] < ' ' || path[i] > '~' || path[i] == ':' ||
                (path[i] == '~' && path[i + 1] >= '0' && path[i + 1] <= '9') ||
                (i + 1 == len && (path[i] == '.' || path[i] == ' ')))
                return false;
        }
    }
    return true;
}

/* The export's folder is that of the first file which has the name of one of an export's. */
static bool find_root(struct archive *archive)
{
    struct tar_member member;

    for (uint64_t offset = 0; tar_next(archive->file, &offset, &member);) {
        const char *slash = strrchr(member.path, '/');
        const char *name = slash != NULL ? slash + 1 : member.path;

        if (!member.is_folder && file_named(name) != FILE_ANY_COUNT) {
            memcpy(archive->root, member.path, (size_t)(name - member.path));
            return true;
        }
    }
    return source_fail(archive->file, "this archive has no record.json");
}

/* The path without the folders that it shares with the root. */
static const char *past_root(const struct archive *archive, const char *path)
{
    const char *root = archive->root;

    for (; *path != '\0'; path = next_part(path), root = next_part(root)) {
        const size_t len = strcspn(path, "/");

        if (strncmp(path, root, len) != 0 || root[len] != '/')
            break;
    }
    return path;
}

/* Whether a program that knows no long names would put it where an export's file may be. */
static bool has_second_place(const struct tar_member *member)
{
    const char *other = from_export_name(member->short_path), *own = from_export_name(member->path);

    return other != NULL && (own == NULL || !starts_with(own, other));
}

static bool place(struct archive *archive, const struct tar_member *member)
{
    const char *rest = past_root(archive, member->path);
    const bool inside = starts_with(member->path, archive->root);
    const enum export_file file = file_named(rest);

    if (!is_portable(rest) || has_second_place(member) || (*rest == '\0' && !member->is_folder))
        return tar_refuse(archive->file, member->path,
                          "could stand for another name on some systems");
    if (inside && file != FILE_ANY_COUNT && !member->is_folder)
        archive->files[file] = (struct extent){member->offset, member->size};
    else if (inside && (starts_with(rest, CONTENT_FOLDER "/") ||
                        (member->is_folder && strcmp(rest, CONTENT_FOLDER) == 0)))
        archive->has_content = true;
    else if (from_export_name(rest) != NULL)
        return tar_refuse(archive->file, member->path,
                          "is of a second export, or could pass for a file of this one");
    return true;
}

static int listed_order(const void *one, const void *other)
{
    return memcmp(one, other, DIGEST_BYTES);
}

static void list(struct sorter *paths, struct tar_member *member, uint64_t offset)
{
    size_t len = 0;

    for (char *at = member->path; *at != '\0'; at++, len++)
        *at = (char)(*at >= 'A' && *at <= 'Z' ? *at - 'A' + 'a' : *at);
    sorter_add(paths, &(struct listed){digest_of(member->path, len), offset});
}

static bool all_differ(struct archive *archive, struct sorter *paths)
{
    struct listed last = {0};
    struct tar_member member;

    for (const struct listed *next; (next = sorter_next(paths)) != NULL; last = *next) {
        if (listed_order(&last, next) == 0)
            return tar_refuse(archive->file,
                              tar_next(archive->file, &last.offset, &member) ? member.path : "",
                              "is in the archive twice");
    }
    return paths->error == NULL || source_fail(archive->file, "%s", paths->error);
}

bool archive_open(struct archive *archive, struct source *file)
{
    struct sorter paths = {.item_size = sizeof(struct listed), .order = listed_order};
    struct tar_member member;
    bool ok;

    *archive = (struct archive){.file = file};
    if (!find_root(archive))
        return false;
    for (uint64_t offset = 0, next = 0; tar_next(file, &next, &member) && place(archive, &member);
         offset = next) {
        if (!member.is_folder)
            list(&paths, &member, offset);
    }
    ok = file->error[0] == '\0' && all_differ(archive, &paths);
    sorter_free(&paths);
    return ok;
}

bool archive_list_content(const struct archive *archive,
                          void (*take)(void *context, const char *name, struct extent),
                          void *context)
{
    const size_t root_len = strlen(archive->root);
    struct tar_member member;

    for (uint64_t offset = 0; tar_next(archive->file, &offset, &member);) {
        if (!starts_with(member.path, archive->root) ||
            !starts_with(member.path + root_len, CONTENT_FOLDER "/"))
            continue;
        char *name = member.path + root_len + sizeof CONTENT_FOLDER;
        const bool is_file = !member.is_folder && strchr(name, '/') == NULL;

        name[strcspn(name, "/")] = '\0';
        if (!is_file)
            take(context, name, (struct extent){0});
        else if (!starts_with(name, MAC_PREFIX))
            take(context, name, (struct extent){member.offset, member.size});
    }
    return archive->file->error[0] == '\0';
}
