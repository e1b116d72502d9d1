#include "verifier/evidence/content.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/encoding.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>

/* The longest name of a piece is 32 bytes, so one that had to be cut matches none. */
struct piece {
    char name[48];
    struct extent extent;
};

struct expectation {
    char name[40];
    uint64_t number; /* Of two for one name, the later counts. */
    struct digest digest;
};

static bool fail(struct content_check *check, const char *cause)
{
    (void)snprintf(check->error, sizeof check->error, "%s", cause);
    return false;
}

static int piece_order(const void *one, const void *other)
{
    return strcmp(((const struct piece *)one)->name, ((const struct piece *)other)->name);
}

static int expectation_order(const void *one, const void *other)
{
    const struct expectation *a = one, *b = other;
    const int order = strcmp(a->name, b->name);

    return order != 0 ? order : (a->number < b->number) - (a->number > b->number);
}

static void list_piece(void *context, const char *name, struct extent extent)
{
    struct content_check *check = context;
    struct piece piece = {.extent = extent};
    const size_t len = strnlen(name, sizeof piece.name);
    const int64_t seq = strtoll(name, NULL, 10);

    memcpy(piece.name, name, len);
    if (len == sizeof piece.name)
        memcpy(piece.name + len - sizeof "...", "...", sizeof "...");
    sorter_add(&check->files, &piece);
    if (check->count == 0 || seq < check->least_seq)
        check->least_seq = seq;
    if (check->count == 0 || seq > check->most_seq)
        check->most_seq = seq;
    check->count++;
}

static bool list_folder(struct content_check *check)
{
    DIR *folder = opendir(check->folder.data);
    const struct dirent *file;
    bool ok;

    if (folder == NULL)
        return fail(check, strerror(errno));
    for (errno = 0; (file = readdir(folder)) != NULL; errno = 0) {
        if (strcmp(file->d_name, ".") != 0 && strcmp(file->d_name, "..") != 0)
            list_piece(check, file->d_name, (struct extent){0});
    }
    ok = errno == 0 || fail(check, strerror(errno));
    (void)closedir(folder);
    return ok;
}

bool content_check_open(struct content_check *check, const char *export,
                        const struct archive *archive)
{
    check->archive = archive;
    check->files = (struct sorter){.item_size = sizeof(struct piece), .order = piece_order};
    check->expected =
        (struct sorter){.item_size = sizeof(struct expectation), .order = expectation_order};
    buf_printf(&check->folder, "%s/" CONTENT_FOLDER, export);
    if (check->folder.failed)
        return fail(check, "out of memory");
    if (archive != NULL ? !archive->has_content
                        : lstat(check->folder.data, &(struct stat){0}) != 0 && errno == ENOENT) {
        buf_free(&check->folder);
        return true;
    }
    if (archive == NULL)
        return list_folder(check);
    return archive_list_content(archive, list_piece, check) || fail(check, archive->file->error);
}

static void expect(struct content_check *check, int64_t seq, const char *part,
                   const struct digest *digest)
{
    if (check->count == 0 || seq < check->least_seq || seq > check->most_seq)
        return;
    struct expectation expectation = {.number = check->expected_count++, .digest = *digest};

    (void)snprintf(expectation.name, sizeof expectation.name, "%" PRId64 ".%.18s", seq, part);
    sorter_add(&check->expected, &expectation);
}

static bool begin(void *context, const struct header *header)
{
    struct content_check *check = context;

    (void)header;
    sorter_free(&check->expected);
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

bool content_check_calls(struct content_check *check, struct source *calls,
                         const struct node *listed, struct finding *finding)
{
    char text[DIGEST_TEXT_SIZE];
    struct scanner scanner = {0};
    bool empty = true, well_formed = true;
    struct hasher hasher;
    struct digest digest;
    const char *line;
    size_t len;

    hasher_start(&hasher);
    while (calls != NULL && source_line(calls, &line, &len)) {
        hasher_add(&hasher, line, len);
        empty = false;
        well_formed = well_formed && scan_document(&scanner, line, len, scan_canonical()) &&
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
    return calls == NULL || calls->error[0] == '\0';
}

/* False if it is no plain file, and otherwise the source must be closed. */
static bool open_piece(const struct content_check *check, const struct piece *piece,
                       struct source *source)
{
    struct buf path = {0};
    struct stat info;
    bool is_plain;

    if (check->archive != NULL) {
        source_of_part(source, check->archive->file, piece->extent.offset, piece->extent.size);
        return piece->extent.offset > 0;
    }
    buf_printf(&path, "%s/%s", check->folder.data, piece->name);
    /* Opening a file that cannot be looked at gives the cause. */
    is_plain = lstat(buf_text(&path), &info) != 0 || S_ISREG(info.st_mode);
    if (is_plain)
        source_open(source, path.failed ? "" : path.data);
    buf_free(&path);
    return is_plain;
}

static bool check_piece(struct content_check *check, const struct piece *piece,
                        const struct expectation *expected, struct finding *finding)
{
    struct source source;
    struct digest digest;
    bool read;

    if (expected == NULL || strcmp(expected->name, piece->name) != 0 ||
        !open_piece(check, piece, &source)) {
        finding_set(finding, RULE_CONTENT_UNACCOUNTED, FINDING_NO_ENTRY,
                    "%s is no piece whose digest the record or calls.jsonl gives",
                    quote_text(piece->name).text);
        return true;
    }
    read = source_digest(&source, &digest) || fail(check, source.error);
    if (read && !digest_equal(&digest, &expected->digest)) {
        const char *encoding = encoding_of_digested(&source, &expected->digest, false);

        finding_set(finding, RULE_CONTENT_MISMATCH, FINDING_NO_ENTRY,
                    "%s does not have the digest that the export gives for it",
                    quote_text(piece->name).text);
        if (!(read = encoding == NULL))
            (void)snprintf(check->error, sizeof check->error, "%s: %s",
                           quote_text(piece->name).text, encoding);
    }
    source_close(&source);
    return read;
}

bool content_check_pieces(struct content_check *check, struct finding *finding)
{
    const struct expectation *expected;
    const struct piece *piece;

    if (check->count == 0)
        return true;
    expected = sorter_next(&check->expected);
    while (finding->rule == RULE_NONE && (piece = sorter_next(&check->files)) != NULL) {
        while (expected != NULL && strcmp(expected->name, piece->name) < 0)
            expected = sorter_next(&check->expected);
        if (!check_piece(check, piece, expected, finding))
            return false;
    }
    if (check->files.error != NULL)
        return fail(check, check->files.error);
    return check->expected.error == NULL || fail(check, check->expected.error);
}

void content_check_close(struct content_check *check)
{
    sorter_free(&check->files);
    sorter_free(&check->expected);
}

void content_check_free(struct content_check *check)
{
    content_check_close(check);
    buf_free(&check->folder);
    *check = (struct content_check){0};
}
