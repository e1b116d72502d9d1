/* The flight recorder, then the trajectories. They are read as they are, and then with a true
 * record_hash added to each line. Every signature passes, so that the code behind one is reached.
 */
#include "test/fuzz/fuzz.h"
#include "verifier/evidence/intent_logs.h"

#include <string.h>

bool __wrap_key_verifies(const struct key *key, const void *bytes, size_t len,
                         const uint8_t signature[SIGNATURE_BYTES])
{
    (void)key;
    (void)bytes;
    (void)len;
    (void)signature;
    return true;
}

static struct buf with_hashes(const struct buf *text)
{
    struct buf out = {0};
    char hash[DIGEST_TEXT_SIZE];

    for (const char *line = text->data; *line != '\0'; line += strspn(line, "\n")) {
        size_t len = strcspn(line, "\n");
        const struct digest digest = digest_of(line, len);

        buf_printf(&out, "{\"record_hash\":\"%s\",%.*s\n", digest_format(&digest, hash),
                   (int)len - 1, line + 1);
        line += len;
    }
    return out;
}

static void read_file(struct intent_logs *logs, enum export_file file, const struct buf *text)
{
    const struct digest digest = digest_of(buf_text(text), text->len);
    struct source lines;
    char hash[DIGEST_TEXT_SIZE];
    const struct node listed = {NODE_STRING, sizeof hash - 1, .text = digest_format(&digest, hash)};

    source_open(&lines, as_file(text));
    CHECK(intent_logs_read(logs, file, &lines, &listed));
    CHECK(logs->finding->rule != RULE_ATTESTATION_FILE_MISMATCH);
    source_close(&lines);
}

static void check(const struct buf *flight, const struct buf *trajectories)
{
    static const char opening[] =
        "{\"agents\":[\"a\",\"b\"],\"claims\":{},\"contractId\":\"" JOURNAL_CONTRACT_ID
        "\",\"enforcement\":\"enforced\",\"messageFields\":[\"body\"],\"runId\":\"r\"}";
    static const struct key oracle = {.id = "k"};
    struct finding finding = {0};
    struct header header;
    struct intent_logs logs = {
        .keys = {&oracle, .count = 1}, .header = &header, .finding = &finding};
    const struct record_observer observer = intent_logs_observer(&logs, NULL);

    CHECK(header_read(opening, sizeof opening - 1, &header, &finding) == RULE_NONE);
    CHECK(observer.begin(&logs, &header) && observer.entry(&logs, &(struct shaped_entry){0}, NULL));
    read_file(&logs, FILE_FLIGHT, flight);
    if (finding.rule == RULE_NONE)
        read_file(&logs, FILE_TRAJECTORIES, trajectories);
    CHECK(finding.rule != RULE_NONE ||
          (logs.seals.count <= (size_t)logs.chains && logs.chains <= logs.trajectory_records));
    intent_logs_free(&logs);
    header_free(&header);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    struct buf flight = with_hashes(&parts[0]), trajectories = with_hashes(&parts[1]);

    (void)count;
    check(&parts[0], &parts[1]);
    check(&flight, &trajectories);
    buf_free(&flight);
    buf_free(&trajectories);
}
