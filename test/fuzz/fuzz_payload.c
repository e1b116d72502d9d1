/* An envelope that is read in pieces must say what it says when it is scanned whole. The second
 * part, if any, goes after enough base64 to put it across the edge of a block or of the window. */
#include "test/fuzz/fuzz.h"
#include "verifier/evidence/envelope.h"

static void check_payload(struct envelope *envelope, const struct node *string, bool opened)
{
    struct buf whole = {0}, pieces = {0};
    struct source decoded;

    buf_add(&whole, string->text, string->len);
    CHECK(opened == payload_decode(&whole));
    if (opened) {
        payload_open(&envelope->payload, 0, envelope->payload.len, &decoded);
        CHECK(source_read_all(&decoded, &pieces) && same_bytes(&whole, pieces.data, pieces.len));
        source_close(&decoded);
    }
    buf_free(&whole);
    buf_free(&pieces);
}

static void check(const struct buf *text)
{
    const struct scan_options options = {.flaws = FLAW_REPEATED_KEY, .max_depth = SCAN_MAX_DEPTH};
    struct envelope envelope = {0};
    struct scanner scanner = {0};
    struct finding finding;
    struct source source;
    bool read;

    source_open(&source, as_file(text));
    read = envelope_open(&envelope, &source, (struct keys){.waived = true}, &finding);
    CHECK(read == scan_document(&scanner, text->data, text->len, options));
    if (read && (finding.rule == RULE_NONE || envelope.payload.not_base64)) {
        CHECK(scanner.flaw == FLAW_NONE);
        check_payload(&envelope, node_member(scanner.nodes, "payload"), finding.rule == RULE_NONE);
    }
    envelope_free(&envelope);
    source_close(&source);
    scanner_free(&scanner);
}

void fuzz(struct buf parts[MOST_PARTS], size_t count)
{
    const size_t lead = (1 << 17) - parts[0].len % 64;
    struct buf text = {0};

    check(&parts[0]);
    if (count < 2)
        return;
    buf_add_text(&text, "{\"payload\":\"");
    CHECK(buf_reserve(&text, lead));
    memset(text.data + text.len, 'Q', lead);
    text.len += lead;
    buf_add(&text, parts[1].data, parts[1].len);
    buf_add_text(&text, "\",\"payloadType\":\"" ENVELOPE_PAYLOAD_TYPE "\",\"signatures\":[]}");
    check(&text);
    buf_free(&text);
}
