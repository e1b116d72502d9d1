/* How the store holds a run's kept content. proxy/content writes it, beside the journal.
 *
 * A *piece* is a message's body, or one part of a tool call. Its FACT_KEPT_PIECE has its digest and
 * is never erased. Its bytes lie encrypted in FACT_KEPT_CHUNKs with consecutive ids. Each commit of
 * chunks adds a FACT_KEPT_BATCH, by which they are erased in order of age. The ledger is the only
 * fact that changes, and each commit names the ledger that it follows, so any node may write. */
#ifndef CORDON_JOURNAL_KEPT_H
#define CORDON_JOURNAL_KEPT_H

#include "journal/store/store.h"

enum {
    KEPT_CHUNK_BYTES = 64 * 1024,
    KEPT_PARTS = 1 << 20, /* Of one entry. */
    KEPT_KEY_TEXT_SIZE = 96,
};

/* The events of a streamed result are numbered from PART_EVENT on. */
enum kept_part {
    PART_BODY,
    PART_REQUEST, /* The method, path and query of a plain HTTP call. */
    PART_ARGUMENTS,
    PART_RESULT,
    PART_EVENT,
};

/* Times are in milliseconds. */
struct kept_ledger {
    char run_id[RUN_NAME_MAX + 1];
    int64_t lifetime; /* 0 for a run that keeps nothing. */
    char
        key[KEPT_KEY_TEXT_SIZE]; /* The run's key, sealed and in base64. Empty while it has none. */
    int64_t first_id;            /* Anything with a lower id was under a key that is destroyed. */
    int64_t next_id;
    int64_t bytes;
    int64_t missed; /* The count of pieces that could not be kept. */
    int64_t due;    /* When there is something to erase, or 0 for never. */
};

struct kept_piece {
    int64_t seq; /* -1 for the body of a waiting message, which is found by its digest. */
    int64_t part;
    struct digest digest;
    int64_t bytes;
    int64_t at;
    int64_t id; /* Of its first chunk, or 0 if only its digest was kept. */
    bool is_mcp;
};

/* `stored` is optional, and gets the fact's bytes. */
MUST_USE bool kept_ledger_read(struct store *store, int64_t run, struct kept_ledger *out,
                               struct buf *stored, struct fault *fault);
MUST_USE bool kept_ledger_parse(const char *text, size_t len, struct kept_ledger *out,
                                struct fault *fault);
void kept_ledger_write(const struct kept_ledger *ledger, struct buf *out);

void kept_piece_add(struct change *change, const struct kept_piece *piece);
/* Leaves out->id at 0 if there is none. */
MUST_USE bool kept_piece_find_waiting(struct store *store, int64_t run, const struct digest *digest,
                                      struct kept_piece *out, struct fault *fault);

/* It may use the store. It returns false to stop, with a fault if that is a failure. */
typedef bool piece_visitor(void *context, const struct kept_piece *piece, struct fault *fault);
/* Visits the pieces of entries `from` up to but not including `to`, in order of seq and part. */
MUST_USE bool kept_pieces_visit(struct store *store, int64_t run, int64_t from, int64_t to,
                                piece_visitor *visit, void *context, struct fault *fault);

/* A call with no arguments has an empty piece, which only shows that the call was seen. */
static inline bool kept_piece_is_absent(const struct kept_piece *piece)
{
    return piece->part == PART_ARGUMENTS && piece->bytes == 0;
}

#endif
