#include "verifier/evidence/envelope.h"

#include "verifier/evidence/statement.h"

#include <inttypes.h>
#include <string.h>

enum {
    MOST_SIGNATURES = 16,               /* Each signature costs a pass over the payload. */
    OUTLINE_LIMIT = 2 * SCAN_MAX_NODES, /* Bytes; a node takes at least two. */
};

static const struct scan_options scan_options = {.flaws = FLAW_REPEATED_KEY,
                                                 .max_depth = SCAN_MAX_DEPTH};

/* An envelope with an empty string in place of its payload. Starts zeroed. */
struct outline {
    struct buf text;
    struct scanner scanner;
};

/* What a signature covers: the prefix, and then the payload. */
struct signed_bytes {
    struct payload *payload;
    char prefix[ENVELOPE_HEADROOM];
    bool begun;
    uint64_t offset;
};

size_t envelope_add_prefix(char *payload, uint64_t len)
{
    char prefix[ENVELOPE_HEADROOM];
    size_t size = (size_t)snprintf(prefix, sizeof prefix, "DSSEv1 %zu %s %" PRIu64 " ",
                                   sizeof ENVELOPE_PAYLOAD_TYPE - 1, ENVELOPE_PAYLOAD_TYPE, len);

    memcpy(payload - size, prefix, size);
    return size;
}

static bool copy_value(struct source *source, unsigned depth, struct buf *text)
{
    const struct scanner *scanner = &source->scanner;

    if (!source_value_as(source, depth, scan_options))
        return false;
    if (text->len + (size_t)(scanner->at - scanner->start) >= OUTLINE_LIMIT)
        return source_past_limit(source, "the members other than \"payload\" are 32 MiB or longer");
    buf_add(text, scanner->start, (size_t)(scanner->at - scanner->start));
    return true;
}

static bool copy_mark(struct source *source, char mark, struct buf *text)
{
    const bool there = source_take(source, mark);

    buf_add(text, &mark, there);
    return there;
}

static bool copy_member(struct source *source, struct payload *payload, struct buf *text)
{
    if (source_peek(source) != '"')
        return source_not_json(source, SCAN_NO_KEY);
    if (!copy_value(source, 1, text))
        return false;
    const bool is_payload = node_is(source->scanner.nodes, "payload");

    if (!copy_mark(source, ':', text))
        return source_not_json(source, "expected ':'");
    if (!is_payload || !source_take(source, '"'))
        return copy_value(source, 1, text);
    buf_add_text(text, "\"\"");
    return payload_find(payload, source, sizeof STATEMENT_OPENING - 1);
}

static bool copy_envelope(struct source *source, struct payload *payload, struct buf *text)
{
    if (!copy_mark(source, '{', text))
        return copy_value(source, 0, text);
    if (copy_mark(source, '}', text))
        return true;
    do {
        if (!copy_member(source, payload, text))
            return false;
    } while (copy_mark(source, ',', text));
    return copy_mark(source, '}', text) || source_not_json(source, "expected ',' or '}'");
}

static bool outline_read(struct outline *outline, struct source *source, struct payload *payload)
{
    struct buf *text = &outline->text;

    return source_start(source) && copy_envelope(source, payload, text) && source_finish(source) &&
           ((!text->failed &&
             scan_document(&outline->scanner, text->data, text->len, scan_options)) ||
            source_fail(source, "out of memory"));
}

static void outline_free(struct outline *outline)
{
    buf_free(&outline->text);
    scanner_free(&outline->scanner);
}

/* A malformed record may have an envelope's members, so a file with a contractId is no envelope. */
bool envelope_is(struct source *source)
{
    struct outline outline = {0};
    struct payload payload = {0};
    const struct node *first;
    struct source trial; /* What is wrong with the text is for its real reader to say. */
    bool is;

    if (!source_start(source) || !source_take(source, '{') || source_peek(source) != '"' ||
        !source_value(source, 1))
        return false;
    first = source->scanner.nodes;
    if (!node_is(first, "payload") && !node_is(first, "payloadType") &&
        !node_is(first, "signatures"))
        return false;
    source_of_part(&trial, source, 0, source_size(source));
    is = outline_read(&outline, &trial, &payload) &&
         node_member(outline.scanner.nodes, "payload") != NULL &&
         node_member(outline.scanner.nodes, "contractId") == NULL;
    outline_free(&outline);
    payload_free(&payload);
    source_close(&trial);
    return is;
}

static bool is_string(const struct node *node)
{
    return node != NULL && node->type == NODE_STRING;
}

static bool next_signed_piece(void *context, const void **bytes, size_t *len)
{
    struct signed_bytes *message = context;
    char *end = message->prefix + sizeof message->prefix;
    const char *piece;

    if (!message->begun) {
        *len = envelope_add_prefix(end, message->payload->len);
        *bytes = end - *len;
        return message->begun = true;
    }
    if (!payload_piece(message->payload, message->offset, &piece, len))
        return false;
    *bytes = piece;
    message->offset += *len;
    return true;
}

/* The key that a signature names is tried first, which only saves time. */
static size_t likely_key(const struct node *signature, struct keys keys)
{
    const struct node *id = node_member(signature, "keyid");

    for (size_t i = 0; id != NULL && i < keys.count; i++) {
        if (node_is(id, keys.items[i].id))
            return i;
    }
    return 0;
}

/* A signature of another length belongs to another algorithm, and is skipped. */
static const struct key *signer_of(const struct node *signature, struct payload *payload,
                                   struct keys keys)
{
    const struct node *sig = node_member(signature, "sig");
    const size_t first = likely_key(signature, keys);
    enum signature_status status = SIGNATURE_BAD;
    const struct key *key = NULL;
    struct buf bytes = {0};

    if (is_string(sig))
        buf_add(&bytes, sig->text, sig->len);
    if (payload_decode(&bytes) && bytes.len == SIGNATURE_BYTES) {
        for (size_t i = 0; i < keys.count && status == SIGNATURE_BAD; i++) {
            key = &keys.items[(first + i) % keys.count];
            status = key_verifies_pieces(key, next_signed_piece,
                                         &(struct signed_bytes){.payload = payload},
                                         (const uint8_t *)bytes.data);
        }
    }
    if (bytes.failed || status == SIGNATURE_UNCHECKED)
        source_fail(payload->file, "its signature could not be checked: memory ran out, or the "
                                   "library of cryptography does not work as expected");
    buf_free(&bytes);
    return status == SIGNATURE_GOOD ? key : NULL;
}

static enum rule check(struct envelope *envelope, const struct scanner *scanner, struct keys keys,
                       struct finding *finding)
{
    const struct node *type = node_member(scanner->nodes, "payloadType");
    const struct node *list = node_member(scanner->nodes, "signatures");
    const struct key *signer = NULL;

    if (scanner->flaw != FLAW_NONE)
        return finding_set(finding, RULE_ENVELOPE_MALFORMED, FINDING_NO_ENTRY, "%s",
                           scanner->flaw_text);
    if (!is_string(node_member(scanner->nodes, "payload")) || type == NULL ||
        !node_is(type, ENVELOPE_PAYLOAD_TYPE) || list == NULL || list->type != NODE_ARRAY ||
        list->len > MOST_SIGNATURES)
        return finding_set(
            finding, RULE_ENVELOPE_MALFORMED, FINDING_NO_ENTRY,
            "an envelope has a \"payload\", the \"payloadType\" %s and up to %d \"signatures\"",
            ENVELOPE_PAYLOAD_TYPE, MOST_SIGNATURES);
    for (const struct node *item = list + 1; signer == NULL && item < node_next(list);
         item = node_next(item))
        signer = signer_of(item, &envelope->payload, keys);
    if (!payload_finish(&envelope->payload))
        return finding_set(finding, RULE_ENVELOPE_MALFORMED, FINDING_NO_ENTRY,
                           "the \"payload\" is not base64");
    if ((envelope->signer = signer) != NULL || keys.waived)
        return finding_clear(finding);
    return finding_set(
        finding, RULE_SIGNATURE_INVALID, FINDING_NO_ENTRY,
        "the key did not sign this content: it was changed, or another key signed it");
}

bool envelope_open(struct envelope *envelope, struct source *source, struct keys keys,
                   struct finding *finding)
{
    struct outline outline = {0};

    if (outline_read(&outline, source, &envelope->payload))
        check(envelope, &outline.scanner, keys, finding);
    outline_free(&outline);
    return source->error[0] == '\0';
}

void envelope_free(struct envelope *envelope)
{
    payload_free(&envelope->payload);
    *envelope = (struct envelope){0};
}
