#include "proxy/content/vault.h"

#include "proxy/base/content_key.h"
#include "verifier/base/base64.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

struct label {
    char text[RUN_NAME_MAX + 128];
};

static struct label label_of_key(const struct vault *vault)
{
    struct label label;

    snprintf(label.text, sizeof label.text, "content key of %s", vault->ledger.run_id);
    return label;
}

static struct label label_of_chunk(const struct vault *vault, const struct kept_piece *piece,
                                   int64_t chunk)
{
    struct label label;

    snprintf(label.text, sizeof label.text, "content of %s %" PRId64 " %" PRId64 " %" PRId64,
             vault->ledger.run_id, piece->seq, piece->part, chunk);
    return label;
}

bool vault_open(struct vault *vault, struct store *store, int64_t run, const char *run_id,
                struct fault *fault)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    *vault = (struct vault){store, run, .now = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000};
    return kept_ledger_read(store, run, &vault->ledger, &vault->stored, fault) &&
           (run_id == NULL || vault->stored.len == 0 || strcmp(run_id, vault->ledger.run_id) == 0 ||
            FAULT(fault, FAULT_DAMAGED, "the stored content is that of another run"));
}

void vault_close(struct vault *vault)
{
    secret_wipe(&vault->key, sizeof vault->key);
    buf_free(&vault->stored);
}

static bool make_key(struct vault *vault, struct fault *fault)
{
    struct buf sealed = {0}, text = {0};
    bool ok = getrandom(&vault->key, sizeof vault->key, 0) == (ssize_t)sizeof vault->key;

    cipher_seal(content_key(), label_of_key(vault).text, &vault->key, sizeof vault->key, &sealed);
    base64_add(&text, sealed.data, sealed.len);
    if ((ok = ok && !sealed.failed && !text.failed))
        snprintf(vault->ledger.key, sizeof vault->ledger.key, "%s", text.data);
    buf_free(&sealed);
    buf_free(&text);
    return ok || FAULT(fault, FAULT_UNAVAILABLE, "cannot make a key for the run's content");
}

static bool open_key(struct vault *vault, struct fault *fault)
{
    struct buf sealed = {0}, key = {0};
    bool ok;

    buf_add_text(&sealed, vault->ledger.key);
    ok = base64_decode(&sealed) &&
         cipher_open(content_key(), label_of_key(vault).text, sealed.data, sealed.len, &key) &&
         key.len == sizeof vault->key;
    if (ok)
        memcpy(&vault->key, key.data, key.len);
    else if (sealed.failed || key.failed)
        (void)FAULT_NO_MEMORY(fault);
    secret_wipe(key.data, key.len);
    buf_free(&sealed);
    buf_free(&key);
    return ok || FAULT(fault, FAULT_UNAVAILABLE,
                       "the content of run %s was kept under another content key: give that one "
                       "with --content-key",
                       vault->ledger.run_id);
}

bool vault_unlock(struct vault *vault, struct fault *fault)
{
    return vault->unlocked ||
           (vault->unlocked = (vault->ledger.key[0] == '\0' ? make_key : open_key)(vault, fault));
}

void vault_destroy_key(struct vault *vault)
{
    vault->unlocked = false;
    vault->ledger.key[0] = '\0';
    vault->ledger.first_id = vault->ledger.next_id;
    vault->ledger.bytes = 0;
}

int64_t vault_chunk_count(const struct kept_piece *piece)
{
    return piece->bytes > 0 ? (piece->bytes - 1) / KEPT_CHUNK_BYTES + 1 : 1;
}

void vault_add_chunk(const struct vault *vault, const struct kept_piece *piece, int64_t chunk,
                     const char *bytes, struct change *change)
{
    const int64_t from = chunk * KEPT_CHUNK_BYTES, left = piece->bytes - from;
    const struct fact_key key = {FACT_KEPT_CHUNK, "", piece->id + chunk};
    struct buf sealed = {0};

    cipher_seal(&vault->key, label_of_chunk(vault, piece, chunk).text, bytes + from,
                (size_t)(left < KEPT_CHUNK_BYTES ? left : KEPT_CHUNK_BYTES), &sealed);
    change_add(change, &(struct write){WRITE_FACT, .fact = {key, sealed.data, sealed.len}});
    change->writes.failed |= sealed.failed;
    buf_free(&sealed);
}

static bool is_damaged(const struct kept_piece *piece, const struct buf *out, struct fault *fault)
{
    return out->failed ? FAULT_NO_MEMORY(fault)
                       : FAULT(fault, FAULT_DAMAGED,
                               "the kept content of entry %" PRId64 " is damaged", piece->seq);
}

enum piece_state vault_state_of(const struct vault *vault, const struct kept_piece *piece)
{
    if (piece->id <= 0)
        return PIECE_NOT_KEPT;
    if (piece->at + vault->ledger.lifetime <= vault->now)
        return PIECE_EXPIRED;
    return piece->id >= vault->ledger.first_id && vault->ledger.key[0] != '\0' ? PIECE_KEPT
                                                                               : PIECE_ERASED;
}

bool vault_read(struct vault *vault, const struct kept_piece *piece, struct buf *out,
                struct fault *fault)
{
    bool ok = vault_state_of(vault, piece) == PIECE_KEPT && vault_unlock(vault, fault);
    struct buf sealed = {0};
    struct digest digest;

    buf_clear(out);
    for (int64_t chunk = 0; ok && chunk < vault_chunk_count(piece); chunk++) {
        const struct fact_key key = {FACT_KEPT_CHUNK, "", piece->id + chunk};

        buf_clear(&sealed);
        ok = store_goes_on(vault->store, fault) &&
             store_read_value(vault->store, vault->run, key, &sealed, fault) && sealed.len > 0 &&
             (cipher_open(&vault->key, label_of_chunk(vault, piece, chunk).text, sealed.data,
                          sealed.len, out) ||
              is_damaged(piece, out, fault));
    }
    buf_free(&sealed);
    digest = digest_of(buf_text(out), out->len);
    return ok && (digest_equal(&digest, &piece->digest) || is_damaged(piece, out, fault));
}
