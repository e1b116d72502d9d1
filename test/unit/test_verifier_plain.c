/* The short cut for plain entries takes only what the scanner's way takes, and reads the same. */
#include "test/unit/run_tests.h"
#include "verifier/base/scan.h"
#include "verifier/format/entry.h"

#include <string.h>

#define AT "\"at\":\"2028-02-29T23:59:59Z\","
#define DIGEST "\"sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef\""

static const char header_text[] =
    "{\"agents\":[\"a\",\"ab\"],\"claims\":{},\"contractId\":\"https://probityai.github.io/"
    "agent-evidence-vectors/predicate/v1/containment-journal\",\"enforcement\":\"enforced\","
    "\"messageFields\":[\"body\",\"receiver\",\"sender\",\"seq\"],\"runId\":\"r\"}";

static const char *const entries[] = {
    "{" AT "\"bodyDigest\":" DIGEST ",\"dropped\":false,\"edgeInForce\":true,"
    "\"event\":\"delivery\",\"prev\":" DIGEST ",\"receiver\":\"ab\",\"sender\":\"a\",\"seq\":10}",
    "{\"agent\":\"a\"," AT "\"event\":\"tool_call\",\"prev\":" DIGEST ",\"refusalReason\":\"no\","
    "\"refused\":true,\"seq\":999999999999999,\"tool\":\"files/read\"}",
    "{\"agent\":\"a\"," AT "\"event\":\"tool_call\",\"prev\":" DIGEST ",\"seq\":0,\"tool\":\"t\"}",
    "{" AT "\"bodyDigest\":" DIGEST ",\"event\":\"refusal\",\"prev\":" DIGEST
    ",\"reasonCode\":\"permit_revoked\",\"receiver\":\"ab\",\"sender\":\"a\",\"seq\":1}",
};

static struct header header;
static struct entry_reader *quick, *thorough;

/* Returns whether the short cut took the text. */
static bool compare(const char *text, size_t len)
{
    char *exact = memcpy(calloc(len + (len == 0), 1), text, len);
    const struct shaped_entry *plain = entry_read_plain(quick, exact, len), *scanned;
    struct scanner scanner = {0};
    struct buf written = {0};
    struct finding finding;

    if (plain != NULL) {
        ck_assert(scan_value(&scanner, exact, len, scan_canonical()));
        ck_assert_int_eq(entry_read_scanned(thorough, &scanner, &scanned, &finding), RULE_NONE);
        ck_assert(digest_equal(&plain->digest, &scanned->digest));
        entry_write(&plain->entry, &header, &written);
        ck_assert_uint_eq(written.len, plain->canonical_len);
        ck_assert_mem_eq(written.data, exact, written.len);
    }
    buf_free(&written);
    scanner_free(&scanner);
    free(exact);
    return plain != NULL;
}

START_TEST(any_byte_changed_added_or_lost_and_any_stretch_lost)
{
    const char *good = entries[_i];
    const size_t len = strlen(good);
    const struct shaped_entry *first;
    struct finding finding;
    char text[512];

    ck_assert_int_eq(header_read(header_text, strlen(header_text), &header, &finding), RULE_NONE);
    quick = entry_reader_new(&header);
    thorough = entry_reader_new(&header);
    ck_assert_int_eq(entry_read(quick, good, len, &first, &finding), RULE_NONE);
    ck_assert(compare(good, len));
    for (size_t at = 0; at < len; at++) {
        ck_assert(!compare(good, at));
        memcpy(text, good, at);
        for (int variant = 0; variant < 512; variant++) {
            const size_t rest = at + (size_t)variant / 256;

            text[at] = (char)variant;
            memcpy(text + at + 1, good + rest, len - rest);
            compare(text, at + 1 + len - rest);
        }
        for (size_t rest = at + 1; rest < len; rest++) {
            memcpy(text + at, good + rest, len - rest);
            compare(text, at + len - rest);
        }
    }
    entry_reader_free(quick);
    entry_reader_free(thorough);
    header_free(&header);
}
END_TEST

int main(void)
{
    return RUN_TESTS(EACH(any_byte_changed_added_or_lost_and_any_stretch_lost, entries));
}
