#include "verifier/evidence/checkpoint.h"

#include "verifier/base/base64.h"
#include "verifier/base/quote.h"
#include "verifier/base/utf8.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define SIGNATURE_MARK "\xE2\x80\x94 "

enum {
    HINT_BYTES = 4,
    MOST_NOTE_BYTES = 64 * 1024,
};

static void write_identity(struct buf *out, const struct header *header)
{
    struct header bare = *header;
    char hex[DIGEST_TEXT_SIZE];
    struct buf text = {0};
    struct digest digest;

    bare.claims = (struct claims){0};
    header_write_opening(&bare, &text);
    header_write_closing(&bare, &text);
    digest = digest_of(text.data, text.len);
    buf_printf(out, "cordon/%s/%s/", header->run_id,
               digest_format(&digest, hex) + DIGEST_PREFIX_LEN);
    out->failed |= text.failed;
    buf_free(&text);
}

static void write_claim(struct buf *out, const struct claims *claims, enum claim claim)
{
    buf_add_text(out, claim_name(claim));
    if (claim == CLAIM_RESPONSE_BOUND_SECONDS)
        buf_printf(out, "=%" PRId64, claims->response_bound_seconds);
}

static void write_origin(struct buf *out, const struct header *header,
                         const struct claims *declared)
{
    const char *separator = "";

    write_identity(out, header);
    for (int claim = 0; claim < CLAIM_ANY_COUNT; claim++) {
        if (declared->made[claim]) {
            buf_add_text(out, separator);
            write_claim(out, declared, claim);
            separator = ",";
        }
    }
    if (*separator == '\0')
        buf_add_text(out, "no-claims");
}

/* The first bytes of a signature tell a reader which key to try. */
static bool hint_of(const char *name, size_t len, const struct key *key, struct digest *out)
{
    struct buf text = {0};
    bool ok;

    buf_add(&text, name, len);
    buf_add_text(&text, "\n\x01");
    buf_add(&text, key->public, KEY_BYTES);
    *out = digest_of(text.data, text.len);
    ok = !text.failed;
    buf_free(&text);
    return ok;
}

bool checkpoint_write(struct buf *out, const struct header *header, const struct claims *declared,
                      const struct merkle_log *log, const struct key *key)
{
    const struct digest root = merkle_log_root(log);
    uint8_t signature[HINT_BYTES + SIGNATURE_BYTES];
    struct buf origin = {0};
    struct digest hint;
    bool ok;

    write_origin(&origin, header, declared);
    buf_printf(out, "%s\n%" PRIu64 "\n", buf_text(&origin), log->size);
    base64_add(out, root.bytes, DIGEST_BYTES);
    buf_add_text(out, "\n");
    ok = !origin.failed && hint_of(origin.data, origin.len, key, &hint) &&
         key_sign(key, out->data, out->len, signature + HINT_BYTES);
    if (ok) {
        memcpy(signature, hint.bytes, HINT_BYTES);
        buf_printf(out, "\n" SIGNATURE_MARK "%s ", origin.data);
        base64_add(out, signature, sizeof signature);
        buf_add_text(out, "\n");
    }
    buf_free(&origin);
    return ok && !out->failed;
}

/* Undoes what an editor or a mail program does to a text. A note itself never holds a CR. */
static void tidy(struct buf *text)
{
    size_t len = 0;

    for (size_t at = utf8_mark_len(text->data, text->len); at < text->len; at++) {
        while (text->data[at] == '\n' && len > 0 && isblank((unsigned char)text->data[len - 1]))
            len--;
        if (text->data[at] != '\r')
            text->data[len++] = text->data[at];
    }
    text->len = len;
    buf_add_text(text, "\n");
}

static bool decode_exactly(const char *text, size_t len, void *out, size_t size)
{
    char copy[2 * SIGNATURE_BYTES];
    struct buf view = {.data = copy, .len = len};

    if (len >= sizeof copy)
        return false;
    memcpy(copy, text, len);
    if (!base64_decode(&view) || view.len != size)
        return false;
    memcpy(out, copy, size);
    return true;
}

/* A line that is not by a trusted key, such as a witness's, is passed over. */
static bool line_signs(const char *line, const char *body, size_t len, struct keys keys)
{
    uint8_t signature[HINT_BYTES + SIGNATURE_BYTES];
    const char *name, *space;
    struct digest hint;

    if (strncmp(line, SIGNATURE_MARK, sizeof SIGNATURE_MARK - 1) != 0)
        return false;
    name = line + sizeof SIGNATURE_MARK - 1;
    space = name + strcspn(name, " \n");
    if (*space != ' ' ||
        !decode_exactly(space + 1, strcspn(space + 1, " \n"), signature, sizeof signature))
        return false;
    for (size_t i = 0; i < keys.count; i++) {
        if (hint_of(name, (size_t)(space - name), &keys.items[i], &hint) &&
            memcmp(hint.bytes, signature, HINT_BYTES) == 0 &&
            key_verifies(&keys.items[i], body, len, signature + HINT_BYTES))
            return true;
    }
    return keys.waived;
}

static bool read_body(struct checkpoint *out, const char *body)
{
    size_t len = strcspn(body, "\n");
    const char *size = body + len + 1;
    size_t digits = strspn(size, "0123456789");

    buf_add(&out->origin, body, len);
    out->size = strtoull(size, NULL, 10);
    return len > 0 && digits > 0 && digits < 19 && size[0] != '0' && size[digits] == '\n' &&
           decode_exactly(size + digits + 1, strcspn(size + digits + 1, "\n"), out->root.bytes,
                          DIGEST_BYTES);
}

enum rule checkpoint_read(struct checkpoint *out, struct buf *text, struct keys keys,
                          struct finding *finding)
{
    const char *gap;

    tidy(text);
    if (text->failed)
        return finding_no_memory(finding);
    if (text->len > MOST_NOTE_BYTES || strlen(text->data) != text->len ||
        (gap = strstr(text->data, "\n\n")) == NULL || !read_body(out, text->data))
        return finding_set(
            finding, RULE_CHECKPOINT_MALFORMED, FINDING_NO_ENTRY,
            "a checkpoint is UTF-8 text: an origin, a size, a root, an empty line and signatures");
    for (const char *line = gap + 2; *line != '\0'; line = strchr(line, '\n') + 1) {
        if (line_signs(line, text->data, (size_t)(gap + 1 - text->data), keys))
            return out->origin.failed ? finding_no_memory(finding) : finding_clear(finding);
    }
    return finding_set(
        finding, RULE_CHECKPOINT_SIGNATURE_INVALID, FINDING_NO_ENTRY,
        "the key did not sign this checkpoint: it was changed, or another key signed it");
}

static bool lists(const char *list, const struct buf *item)
{
    for (; *list != '\0'; list += strspn(list, ",")) {
        size_t len = strcspn(list, ",");

        if (len == item->len && memcmp(list, buf_text(item), len) == 0)
            return true;
        list += len;
    }
    return false;
}

static enum rule check_origin(const char *origin, const struct header *header,
                              struct finding *finding)
{
    struct buf text = {0};
    size_t identity;

    finding_clear(finding);
    write_identity(&text, header);
    if (strncmp(origin, buf_text(&text), identity = text.len) != 0)
        finding_set(finding, RULE_CHECKPOINT_RUN_MISMATCH, FINDING_NO_ENTRY,
                    "it is of another run, or the record's members outside its entries have been "
                    "changed: its origin is %s",
                    quote_text(origin).text);
    for (int claim = 0; claim < CLAIM_ANY_COUNT && finding->rule == RULE_NONE && !text.failed;
         claim++) {
        buf_clear(&text);
        write_claim(&text, &header->claims, claim);
        if (header->claims.made[claim] && !lists(origin + identity, &text))
            finding_set(finding, RULE_CHECKPOINT_RUN_MISMATCH, FINDING_NO_ENTRY,
                        "the record claims %s, which the run had not declared", buf_text(&text));
    }
    if (text.failed)
        finding_no_memory(finding);
    buf_free(&text);
    return finding->rule;
}

enum rule checkpoint_check(const struct checkpoint *checkpoint, const struct header *header,
                           uint64_t entries, const struct digest *root, struct finding *finding)
{
    if (check_origin(checkpoint->origin.data, header, finding) != RULE_NONE)
        return finding->rule;
    if (entries < checkpoint->size)
        return finding_set(finding, RULE_CHECKPOINT_BEYOND_RECORD, FINDING_NO_ENTRY,
                           "the run had %" PRIu64 " entries, but the record has only %" PRIu64,
                           checkpoint->size, entries);
    if (!digest_equal(root, &checkpoint->root))
        return finding_set(finding, RULE_CHECKPOINT_ROOT_MISMATCH, FINDING_NO_ENTRY,
                           "the first %" PRIu64 " entries are not those that were signed then",
                           checkpoint->size);
    return RULE_NONE;
}

void checkpoint_free(struct checkpoint *checkpoint)
{
    buf_free(&checkpoint->origin);
}
