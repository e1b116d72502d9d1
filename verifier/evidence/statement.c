#include "verifier/evidence/statement.h"

#include "verifier/base/scan.h"

#include <stdio.h>
#include <string.h>

#define TYPE_MEMBER ",\"predicateType\":"

enum {
    OPENING_LEN = sizeof STATEMENT_OPENING - 1,
    CLOSING_LIMIT = 4 << 20,
};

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

/* Reads ever more of the text's end, until it has the last TYPE_MEMBER and the byte before it.
 * Returns the place of that member in `tail`, or 0. */
static size_t find_closing(struct source *text, struct buf *tail)
{
    const uint64_t size = source_size(text);
    const size_t mark = sizeof TYPE_MEMBER - 1;

    for (size_t most = 1024; tail->len < size && most <= CLOSING_LIMIT; most *= 8) {
        const size_t len = size < most ? (size_t)size : most;

        buf_clear(tail);
        if (len <= mark || !source_read(text, size - len, len, tail))
            break;
        for (size_t at = len - mark; at > 0; at--) {
            if (memcmp(tail->data + at, TYPE_MEMBER, mark) == 0)
                return at;
        }
    }
    return 0;
}

/* Leaves the members after the predicate in `closing`, as an object of their own. */
static bool find_predicate(struct statement *out, struct payload *payload, struct buf *closing)
{
    struct source rest;
    const char *first;
    size_t len, at;

    if (!payload_piece(payload, 0, &first, &len) || len <= OPENING_LEN ||
        memcmp(first, STATEMENT_OPENING "{", OPENING_LEN + 1) != 0)
        return false;
    payload_open(payload, OPENING_LEN, payload->len - OPENING_LEN, &rest);
    at = find_closing(&rest, closing);
    source_close(&rest);
    if (at == 0 || closing->data[at - 1] != '}' || closing->data[closing->len - 1] != '}')
        return false;
    buf_consume(closing, at);
    closing->data[0] = '{';
    out->len = payload->len - OPENING_LEN - closing->len;
    if (!payload_digest(payload, OPENING_LEN + out->len, &out->digest))
        return false;
    out->payload = payload;
    return true;
}

enum rule statement_read(struct statement *out, struct payload *payload, struct finding *finding)
{
    struct scanner scanner = {0};
    struct buf closing = {0};
    bool ok;

    *out = (struct statement){0};
    ok = find_predicate(out, payload, &closing) &&
         scan_document(&scanner, closing.data, closing.len, scan_canonical()) &&
         read_closing(out, &scanner);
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

void statement_open(const struct statement *statement, struct source *predicate)
{
    payload_open(statement->payload, OPENING_LEN, statement->len, predicate);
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
