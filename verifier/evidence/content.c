#include "verifier/evidence/content.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/files.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

struct expectation {
    bool known;
    struct digest digest;
};

static int is_file(const struct dirent *file)
{
    return strcmp(file->d_name, ".") != 0 && strcmp(file->d_name, "..") != 0;
}

static int file_order(const struct dirent **left, const struct dirent **right)
{
    return strcmp((*left)->d_name, (*right)->d_name);
}

static int name_order(const void *name, const void *file)
{
    return strcmp(name, (*(const struct dirent *const *)file)->d_name);
}

bool content_check_open(struct content_check *check, const char *export)
{
    int count;

    buf_printf(&check->folder, "%s/" CONTENT_FOLDER, export);
    errno = ENOMEM;
    if (check->folder.failed)
        return false;
    if (lstat(check->folder.data, &(struct stat){0}) != 0 && errno == ENOENT) {
        buf_free(&check->folder);
        return true;
    }
    if ((count = scandir(check->folder.data, &check->files, is_file, file_order)) < 0)
        return false;
    check->count = (size_t)count;
    return (check->expected = calloc(check->count + 1, sizeof *check->expected)) != NULL;
}

static void expect(struct content_check *check, int64_t seq, const char *part,
                   const struct digest *digest)
{
    struct dirent **file;
    char name[64];

    if (check->count == 0)
        return;
    (void)snprintf(name, sizeof name, "%" PRId64 ".%s", seq, part);
    file = bsearch(name, check->files, check->count, sizeof(struct dirent *), name_order);
    if (file != NULL)
        check->expected[file - check->files] = (struct expectation){true, *digest};
}

static bool begin(void *context, const struct header *header)
{
    struct content_check *check = context;

    (void)header;
    for (size_t i = 0; i < check->count; i++)
        check->expected[i].known = false;
    return true;
}

static bool note(void *check, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct entry *entry = &shaped->entry;

    (void)walk;
    if (entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL)
        expect(check, entry->seq, "body", &entry->body_digest);
    return true;
}

struct record_observer content_check_observer(struct content_check *check,
                                              const struct record_observer *next)
{
    return (struct record_observer){begin, note, check, next};
}

static void expect_node(struct content_check *check, int64_t seq, const char *part,
                        const struct node *node)
{
    struct digest digest;

    if (node != NULL && node->type == NODE_STRING && digest_parse(node->text, node->len, &digest))
        expect(check, seq, part, &digest);
}

static bool note_call(struct content_check *check, const struct node *call)
{
    static const char *const parts[] = {"request", "arguments", "result"};
    const struct node *seq = node_member(call, "seq"), *events = node_member(call, "events");
    size_t number = 0;

    if (seq == NULL || seq->type != NODE_INTEGER || (events != NULL && events->type != NODE_ARRAY))
        return false;
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        expect_node(check, seq->integer, parts[i], node_member(call, parts[i]));
    for (const struct node *event = events != NULL ? events + 1 : NULL;
         event != NULL && event < node_next(events); event = node_next(event)) {
        char part[32];

        (void)snprintf(part, sizeof part, "event-%zu", number++);
        expect_node(check, seq->integer, part, event);
    }
    return true;
}

bool content_check_calls(struct content_check *check, FILE *calls, const struct node *listed,
                         struct finding *finding)
{
    char *line = NULL, text[DIGEST_TEXT_SIZE];
    struct scanner scanner = {0};
    bool empty = true, well_formed = true;
    struct hasher hasher;
    struct digest digest;
    size_t room = 0;
    ssize_t len;

    hasher_start(&hasher);
    while (calls != NULL && (len = getline(&line, &room, calls)) > 0) {
        hasher_add(&hasher, line, (size_t)len);
        empty = false;
        well_formed = well_formed && scan_document(&scanner, line, (size_t)len, scan_canonical()) &&
                      scanner.flaw == FLAW_NONE && scanner.nodes->type == NODE_OBJECT &&
                      note_call(check, scanner.nodes);
    }
    digest = hasher_end(&hasher);
    if (scanner.status == SCAN_NO_MEMORY)
        finding_no_memory(finding);
    else if (listed != NULL && calls == NULL && !node_is(listed, digest_format(&digest, text)))
        finding_set(finding, RULE_EXPORT_INCOMPLETE, FINDING_NO_ENTRY,
                    "the manifest lists this file, and it is missing");
    else if (listed != NULL ? !node_is(listed, digest_format(&digest, text)) : !empty)
        finding_set(finding, RULE_EXPORT_MISMATCH, FINDING_NO_ENTRY,
                    "it is not a file that the manifest lists, byte for byte: it was changed, or "
                    "fetched at another time");
    else if (!well_formed)
        finding_set(finding, RULE_EXPORT_MISMATCH, FINDING_NO_ENTRY,
                    "one of its lines is not the digests of a call");
    scanner_free(&scanner);
    free(line);
    return calls == NULL || feof(calls);
}

static bool hash_file(const char *path, struct digest *out)
{
    FILE *file = fopen(path, "rbe");
    struct hasher hasher;
    char block[16384];
    bool ok;

    if (file == NULL)
        return false;
    hasher_start(&hasher);
    while (!feof(file) && !ferror(file))
        hasher_add(&hasher, block, fread(block, 1, sizeof block, file));
    *out = hasher_end(&hasher);
    ok = !ferror(file);
    (void)fclose(file);
    return ok;
}

bool content_check_pieces(struct content_check *check, struct finding *finding)
{
    for (size_t i = 0; i < check->count && finding->rule == RULE_NONE; i++) {
        const char *name = check->files[i]->d_name;
        struct digest digest;
        struct stat info;

        buf_clear(&check->path);
        buf_printf(&check->path, "%s/%s", check->folder.data, name);
        if (check->path.failed || lstat(check->path.data, &info) != 0)
            return false;
        if (!check->expected[i].known || !S_ISREG(info.st_mode))
            finding_set(finding, RULE_CONTENT_UNACCOUNTED, FINDING_NO_ENTRY,
                        "%s is no piece whose digest the record or calls.jsonl gives",
                        quote_text(name).text);
        else if (!hash_file(check->path.data, &digest))
            return false;
        else if (!digest_equal(&digest, &check->expected[i].digest))
            finding_set(finding, RULE_CONTENT_MISMATCH, FINDING_NO_ENTRY,
                        "%s does not have the digest that the export gives for it",
                        quote_text(name).text);
    }
    return true;
}

void content_check_free(struct content_check *check)
{
    for (size_t i = 0; i < check->count; i++)
        free(check->files[i]);
    free((void *)check->files);
    free(check->expected);
    buf_free(&check->folder);
    buf_free(&check->path);
    *check = (struct content_check){0};
}
