#include "verifier/evidence/checkpoint.h"

#include "verifier/base/quote.h"
#include "verifier/evidence/note.h"

#include <inttypes.h>
#include <string.h>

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

void checkpoint_write_origin(struct buf *out, const struct header *header,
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

bool checkpoint_write(struct buf *out, const struct header *header, const struct claims *declared,
                      const struct merkle_log *log, const struct key *key)
{
    const struct digest root = merkle_log_root(log);
    struct buf origin = {0};
    bool ok;

    checkpoint_write_origin(&origin, header, declared);
    ok = !origin.failed && note_write(out, origin.data, log->size, &root, key);
    buf_free(&origin);
    return ok;
}

enum rule checkpoint_read(struct checkpoint *out, struct buf *text, struct keys keys,
                          struct finding *finding)
{
    struct note note;

    note_tidy(text);
    if (text->failed)
        return finding_no_memory(finding);
    if (!note_read(&note, text->data, text->len) || note.size == 0)
        return finding_set(
            finding, RULE_CHECKPOINT_MALFORMED, FINDING_NO_ENTRY,
            "a checkpoint is UTF-8 text: an origin, a size, a root, an empty line and signatures");
    if (!note_is_signed(&note, keys))
        return finding_set(
            finding, RULE_CHECKPOINT_SIGNATURE_INVALID, FINDING_NO_ENTRY,
            "the key did not sign this checkpoint: it was changed, or another key signed it");
    buf_add(&out->origin, note.body, note.origin_len);
    out->size = note.size;
    out->root = note.root;
    return out->origin.failed ? finding_no_memory(finding) : finding_clear(finding);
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
