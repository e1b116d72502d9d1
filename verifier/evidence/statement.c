#include "verifier/evidence/statement.h"

#include "verifier/base/scan.h"

#include <stdio.h>
#include <string.h>

#define TYPE_MEMBER ",\"predicateType\":"

static void write_subject(struct buf *out, const struct digest *digest, const char *run_id,
                          const char *suffix)
{
    char text[DIGEST_TEXT_SIZE];

    buf_printf(out, "{\"digest\":{\"sha256\":\"%s\"},\"name\":\"",
               digest_format(digest, text) + DIGEST_PREFIX_LEN);
    for (; *run_id != '\0'; run_id++)
        buf_printf(out, "%s%c", strchr("\"\\", *run_id) != NULL ? "\\" : "", *run_id);
    buf_printf(out, "%s\"}", suffix);
}

void statement_write_closing(struct buf *out, const char *type, const char *run_id,
                             const struct subjects *subjects)
{
    buf_printf(out, TYPE_MEMBER "\"%s\",\"subject\":[", type);
    write_subject(out, &subjects->record, run_id, "");
    buf_add_text(out, ",");
    write_subject(out, &subjects->head, run_id, "/after");
    buf_add_text(out, "]}");
}

static bool read_subject(const struct node *subject, struct digest *out)
{
    const struct node *digests = node_member(subject, "digest");
    const struct node *hex = digests != NULL ? node_member(digests, "sha256") : NULL;
    char text[DIGEST_TEXT_SIZE];

    if (hex == NULL || hex->type != NODE_STRING || hex->len != 2 * DIGEST_BYTES)
        return false;
    (void)snprintf(text, sizeof text, "sha256:%.64s", hex->text);
    return digest_parse(text, strlen(text), out);
}

static bool read_closing(struct statement *out, const struct scanner *scanner)
{
    const struct node *type = node_member(scanner->nodes, "predicateType");
    const struct node *subjects = node_member(scanner->nodes, "subject");

    if (scanner->flaw != FLAW_NONE || !scanner->verbatim || scanner->nodes->len != 2 ||
        type == NULL || type->type != NODE_STRING || type->len >= sizeof out->type ||
        subjects == NULL || subjects->type != NODE_ARRAY || subjects->len != 2)
        return false;
    memcpy(out->type, type->text, type->len);
    /* The type is a URI. It is compared as a C string, and looked for in the predicate's text. */
    return strcspn(out->type, "\" ") == type->len &&
           read_subject(subjects + 1, &out->subjects.record) &&
           read_subject(node_next(subjects + 1), &out->subjects.head);
}

enum rule statement_read(struct statement *out, const char *payload, size_t len,
                         struct finding *finding)
{
    const size_t opening = sizeof STATEMENT_OPENING - 1, mark = sizeof TYPE_MEMBER - 1;
    bool ok = len > opening + mark && memcmp(payload, STATEMENT_OPENING "{", opening + 1) == 0 &&
              payload[len - 1] == '}';
    size_t end = ok ? len - mark : 0;
    struct scanner scanner = {0};
    struct buf closing = {0};

    while (end > opening && memcmp(payload + end, TYPE_MEMBER, mark) != 0)
        end--;
    *out = (struct statement){0};
    if ((ok = end > opening && payload[end - 1] == '}')) {
        *out = (struct statement){.predicate = payload + opening, .len = end - opening};
        buf_add_text(&closing, "{");
        buf_add(&closing, payload + end + 1, len - end - 1);
        ok = scan_document(&scanner, buf_text(&closing), closing.len, scan_canonical()) &&
             read_closing(out, &scanner);
    }
    if (closing.failed || scanner.status == SCAN_NO_MEMORY)
        finding_no_memory(finding);
    else if (ok)
        finding_clear(finding);
    else
        finding_set(finding, RULE_STATEMENT_MALFORMED, FINDING_NO_ENTRY,
                    "the payload is not an in-toto Statement with two subjects, in canonical form");
    scanner_free(&scanner);
    buf_free(&closing);
    return finding->rule;
}

enum rule statement_check(const struct statement *statement, const char *type,
                          const struct subjects *subjects, struct finding *finding)
{
    if (strcmp(statement->type, type) != 0)
        return finding_set(finding, RULE_STATEMENT_MALFORMED, FINDING_NO_ENTRY,
                           "the \"predicateType\" should be %s", type);
    if (memcmp(&statement->subjects, subjects, sizeof *subjects) != 0)
        return finding_set(finding, RULE_STATEMENT_SUBJECT_MISMATCH, FINDING_NO_ENTRY,
                           "its subjects are not the digests of this record and of its last entry");
    return finding_clear(finding);
}
