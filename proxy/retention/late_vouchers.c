#include "proxy/retention/late_vouchers.h"

#include "journal/export/evidence.h"
#include "journal/log/run_proof.h"
#include "journal/log/timestamps.h"
#include "proxy/base/atomic_file.h"
#include "proxy/base/signer.h"
#include "verifier/base/source.h"
#include "verifier/evidence/files.h"

#include <string.h>

enum {
    MOST_BYTES = 1024 * 1024
};

/* Leaves `out` empty for a file that is missing, unreadable or far too long. */
static void read_file(const char *folder, const char *name, struct buf *out)
{
    struct buf path = {0};
    struct source source;

    buf_printf(&path, "%s/%s", folder, name);
    source_open(&source, buf_text(&path));
    if (source_size(&source) > MOST_BYTES || !source_read_all(&source, out))
        buf_free(out);
    source_close(&source);
    buf_free(&path);
}

static size_t count_signatures(const struct buf *note)
{
    size_t count = 0;

    for (const char *at = buf_text(note); (at = strstr(at, "\n\u2014 ")) != NULL; at++)
        count++;
    return count;
}

static bool add_cosignatures(struct store *store, const struct run_row *row, const char *folder,
                             struct fault *fault)
{
    struct buf old = {0}, proof = {0};
    struct run_leaf leaf;
    struct key key = {0};
    bool ok;

    read_file(folder, PROOF_FILE_NAME, &old);
    ok = run_leaf_find(store, row, row->entries, &leaf, fault) &&
         (old.len == 0 || leaf.index == NO_LEAF ||
          (signer_load(&key, store, fault) &&
           run_proof_write(store, &leaf, 0, &key, &proof, fault) &&
           (count_signatures(&proof) <= count_signatures(&old) ||
            atomic_file_put(folder, PROOF_FILE_NAME, proof.data, proof.len, fault))));
    key_free(&key);
    buf_free(&old);
    buf_free(&proof);
    return ok;
}

static bool add_timestamp(struct store *store, const char *folder, struct fault *fault)
{
    struct buf old = {0}, checkpoint = {0}, token = {0};
    struct digest digest;
    bool ok;

    read_file(folder, TIMESTAMP_FILE_NAME, &old);
    read_file(folder, export_file_names[FILE_CHECKPOINT], &checkpoint);
    digest = digest_of(buf_text(&checkpoint), checkpoint.len);
    ok = timestamp_read(store, &digest, &token, fault) &&
         (token.len == 0 || (old.len == token.len && memcmp(old.data, token.data, old.len) == 0) ||
          atomic_file_put(folder, TIMESTAMP_FILE_NAME, token.data, token.len, fault));
    buf_free(&old);
    buf_free(&checkpoint);
    buf_free(&token);
    return ok;
}

bool late_vouchers_add(struct store *store, const struct run_row *row, const char *folder,
                       struct fault *fault)
{
    return add_cosignatures(store, row, folder, fault) && add_timestamp(store, folder, fault);
}
