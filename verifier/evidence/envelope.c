#include "verifier/evidence/envelope.h"

#include "verifier/base/base64.h"

#include <string.h>

enum {
    MOST_SIGNATURES = 16 /* Each signature costs a pass over the payload. */
};

static const struct scan_options scan_options = {.flaws = FLAW_REPEATED_KEY,
                                                 .max_depth = SCAN_MAX_DEPTH};

size_t envelope_add_prefix(char *payload, size_t len)
{
    char prefix[ENVELOPE_HEADROOM];
    size_t size = (size_t)snprintf(prefix, sizeof prefix, "DSSEv1 %zu %s %zu ",
                                   sizeof ENVELOPE_PAYLOAD_TYPE - 1, ENVELOPE_PAYLOAD_TYPE, len);

    memcpy(payload - size, prefix, size);
    return size;
}

/* A malformed record may have an envelope's members, so a file with a contractId is no envelope. */
bool envelope_is(struct source *source)
{
    struct scanner scanner = {0};
    struct buf text = {0};
    const struct node *first;
    bool is;

    if (!source_start(source) || !source_take(source, '{') || source_peek(source) != '"' ||
        !source_value(source, 1))
        return false;
    first = source->scanner.nodes;
    if (!node_is(first, "payload") && !node_is(first, "payloadType") &&
        !node_is(first, "signatures"))
        return false;
    is = source_read_all(source, &text) &&
         scan_document(&scanner, text.data, text.len, scan_options) &&
         node_member(scanner.nodes, "payload") != NULL &&
         node_member(scanner.nodes, "contractId") == NULL;
    scanner_free(&scanner);
    buf_free(&text);
    return is;
}

/* DSSE allows either alphabet, padded or not. There must be room for the padding and a NUL. */
static bool decode(char *text, size_t *len)
{
    struct buf view = {.data = text, .len = *len};

    for (const char *pair = "-+_/"; *pair != '\0'; pair += 2) {
        for (char *at = text; (at = memchr(at, pair[0], (size_t)(text + *len - at))) != NULL;)
            *at = pair[1];
    }
    while (view.len % 4 != 0)
        text[view.len++] = '=';
    if (!base64_decode(&view))
        return false;
    *len = view.len;
    return true;
}

static bool is_string(const struct node *node)
{
    return node != NULL && node->type == NODE_STRING;
}

/* A signature of another length belongs to another algorithm, and is skipped. */
static size_t read_signatures(const struct node *list,
                              uint8_t out[MOST_SIGNATURES][SIGNATURE_BYTES])
{
    const struct node *item = list + 1;
    size_t count = 0;

    for (uint32_t i = 0; i < list->len; i++, item = node_next(item)) {
        const struct node *sig = node_member(item, "sig");
        char text[2 * SIGNATURE_BYTES];
        size_t len = is_string(sig) ? sig->len : sizeof text;

        if (len < sizeof text - 4 && decode(memcpy(text, sig->text, len), &len) &&
            len == SIGNATURE_BYTES)
            memcpy(out[count++], text, SIGNATURE_BYTES);
    }
    return count;
}

static enum rule check(struct envelope *envelope, const struct scanner *scanner, struct keys keys,
                       struct finding *finding)
{
    const struct node *payload = node_member(scanner->nodes, "payload");
    const struct node *type = node_member(scanner->nodes, "payloadType");
    const struct node *list = node_member(scanner->nodes, "signatures");
    uint8_t signatures[MOST_SIGNATURES][SIGNATURE_BYTES];
    char *bytes = envelope->text.data + ENVELOPE_HEADROOM;
    size_t count, len, prefix;

    if (scanner->flaw != FLAW_NONE)
        return finding_set(finding, RULE_ENVELOPE_MALFORMED, FINDING_NO_ENTRY, "%s",
                           scanner->flaw_text);
    if (!is_string(payload) || type == NULL || !node_is(type, ENVELOPE_PAYLOAD_TYPE) ||
        list == NULL || list->type != NODE_ARRAY || list->len > MOST_SIGNATURES)
        return finding_set(
            finding, RULE_ENVELOPE_MALFORMED, FINDING_NO_ENTRY,
            "an envelope has a \"payload\", the \"payloadType\" %s and up to %d \"signatures\"",
            ENVELOPE_PAYLOAD_TYPE, MOST_SIGNATURES);
    count = read_signatures(list, signatures);
    len = payload->len;
    /* Over the file's own text, which is not needed again. */
    if (!decode(memmove(bytes, payload->text, len), &len))
        return finding_set(finding, RULE_ENVELOPE_MALFORMED, FINDING_NO_ENTRY,
                           "the \"payload\" is not base64");
    if (keys.waived) {
        *envelope = (struct envelope){bytes, len, NULL, envelope->text};
        return finding_clear(finding);
    }
    prefix = envelope_add_prefix(bytes, len);
    for (size_t i = 0; i < count * keys.count; i++) {
        if (key_verifies(&keys.items[i % keys.count], bytes - prefix, prefix + len,
                         signatures[i / keys.count])) {
            *envelope = (struct envelope){bytes, len, &keys.items[i % keys.count], envelope->text};
            return finding_clear(finding);
        }
    }
    return finding_set(
        finding, RULE_SIGNATURE_INVALID, FINDING_NO_ENTRY,
        "the key did not sign this content: it was changed, or another key signed it");
}

bool envelope_open(struct envelope *envelope, struct source *source, struct keys keys,
                   struct finding *finding)
{
    struct buf *text = &envelope->text;
    struct scanner scanner = {0};
    bool ok;

    buf_add(text, (char[ENVELOPE_HEADROOM]){0}, ENVELOPE_HEADROOM);
    if (!source_read_all(source, text))
        return false;
    if ((ok = scan_document(&scanner, text->data + ENVELOPE_HEADROOM, text->len - ENVELOPE_HEADROOM,
                            scan_options))) {
        check(envelope, &scanner, keys, finding);
    } else {
        source_seek(source, (uint64_t)(scanner.at - text->data) - ENVELOPE_HEADROOM);
        (scanner.status == SCAN_SYNTAX ? source_not_json : source_past_limit)(source,
                                                                              scanner.problem);
    }
    scanner_free(&scanner);
    return ok;
}

void envelope_free(struct envelope *envelope)
{
    buf_free(&envelope->text);
    *envelope = (struct envelope){0};
}
