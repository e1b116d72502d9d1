/* A run's kept content as a worker or a command sees it: its ledger, its key and its pieces. */
#ifndef CORDON_PROXY_CONTENT_VAULT_H
#define CORDON_PROXY_CONTENT_VAULT_H

#include "journal/kept.h"
#include "proxy/base/cipher.h"

struct vault {
    struct store *store;
    int64_t run;
    int64_t now;
    struct kept_ledger ledger;
    struct buf stored; /* The ledger as it was read. */
    bool unlocked;
    struct cipher_key key;
};

/* Reads the ledger, which must be that of `run_id` unless this is NULL. Call vault_close whether
 * it succeeds or not. */
MUST_USE bool vault_open(struct vault *vault, struct store *store, int64_t run, const char *run_id,
                         struct fault *fault);
void vault_close(struct vault *vault);

/* Opens the run's key, or makes one if the ledger has none. */
MUST_USE bool vault_unlock(struct vault *vault, struct fault *fault);
void vault_destroy_key(struct vault *vault);

/* Even an empty piece has one. */
int64_t vault_chunk_count(const struct kept_piece *piece);
/* Adds one of a piece's chunks to the change. `bytes` is the whole piece. */
void vault_add_chunk(const struct vault *vault, const struct kept_piece *piece, int64_t chunk,
                     const char *bytes, struct change *change);

enum piece_state {
    PIECE_KEPT,
    PIECE_NOT_KEPT, /* Only its digest was. */
    PIECE_ERASED,
    PIECE_EXPIRED,
};

enum piece_state vault_state_of(const struct vault *vault, const struct kept_piece *piece);
/* Replaces the buffer's contents with the piece. False without a fault if it is not there. */
MUST_USE bool vault_read(struct vault *vault, const struct kept_piece *piece, struct buf *out,
                         struct fault *fault);

#endif
