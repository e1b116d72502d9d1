#include "verifier/evidence/tlog_proof.h"

#include "verifier/base/base64.h"
#include "verifier/base/decimal.h"

#include <inttypes.h>

#define PROOF_VERSION "c2sp.org/tlog-proof@v1"

void tlog_proof_write(struct buf *out, const struct tlog_proof *proof)
{
    struct buf extra = {0};

    buf_add(&extra, proof->salt, LEAF_SALT_BYTES);
    leaf_write(&extra, &proof->leaf);
    buf_add_text(out, PROOF_VERSION "\nextra ");
    base64_add(out, extra.data, extra.len);
    buf_printf(out, "\nindex %" PRIu64 "\n", proof->index);
    for (size_t i = 0; i < proof->path.count; i++) {
        base64_add(out, proof->path.hashes[i].bytes, DIGEST_BYTES);
        buf_add_text(out, "\n");
    }
    buf_printf(out, "\n%s", proof->checkpoint);
    out->failed |= extra.failed;
    buf_free(&extra);
}

struct lines {
    const char *next;
    const char *value; /* What followed the label on the line last taken. */
    size_t len;
};

static bool take(struct lines *lines, const char *label)
{
    const char *end = strchr(lines->next, '\n');

    if (end == NULL || strncmp(lines->next, label, strlen(label)) != 0)
        return false;
    lines->value = lines->next + strlen(label);
    lines->len = (size_t)(end - lines->value);
    lines->next = end + 1;
    return true;
}

static bool read_extra(struct tlog_proof *out, const struct lines *lines, struct digest *leaf_hash)
{
    char bytes[2 * (LEAF_SALT_BYTES + MOST_LEAF_BYTES)];
    struct buf extra = {.data = bytes, .len = lines->len};

    if (lines->len >= sizeof bytes)
        return false;
    memcpy(bytes, lines->value, lines->len);
    if (!base64_decode(&extra) || extra.len < LEAF_SALT_BYTES)
        return false;
    memcpy(out->salt, bytes, LEAF_SALT_BYTES);
    *leaf_hash = merkle_leaf(bytes + LEAF_SALT_BYTES, extra.len - LEAF_SALT_BYTES);
    return leaf_read(&out->leaf, bytes + LEAF_SALT_BYTES, extra.len - LEAF_SALT_BYTES);
}

const char *tlog_proof_read(struct tlog_proof *out, const char *text, struct digest *leaf_hash)
{
    struct lines lines = {.next = text};
    struct merkle_path *path = &out->path;

    if (!take(&lines, PROOF_VERSION) || lines.len > 0)
        return "its first line should be " PROOF_VERSION;
    if (!take(&lines, "extra ") || !read_extra(out, &lines, leaf_hash))
        return "its second line should be \"extra\" and the base64 of a salt and a leaf";
    if (!take(&lines, "index ") || !decimal_read(lines.value, lines.len, &out->index))
        return "its third line should be \"index\" and a number";
    for (path->count = 0; take(&lines, ""); path->count++) {
        if (lines.len == 0) {
            out->checkpoint = lines.next;
            return NULL;
        }
        if (path->count == MERKLE_MAX_STEPS ||
            !base64_decode_exactly(lines.value, lines.len, path->hashes[path->count].bytes,
                                   DIGEST_BYTES))
            break;
    }
    return "after the index should come up to 64 hashes in base64, an empty line and a checkpoint";
}
