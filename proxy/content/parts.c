#include "journal/emit.h"
#include "proxy/content/reading.h"

enum {
    MOST_PARTS = 64 /* A streamed result may have a million events. */
};

struct listing {
    const struct vault *vault;
    struct buf *out;
    int count;
};

static bool add_part(void *context, const struct kept_piece *piece, struct fault *fault)
{
    static const char *const parts[] = {"body", "request", "arguments", "result", "event"};
    static const char *const states[] = {"kept", "not_kept", "erased", "expired"};
    struct listing *listing = context;
    struct buf *out = listing->out;

    (void)fault;
    if (kept_piece_is_absent(piece))
        return true;
    emit_open(out, NULL, '{');
    emit_string(out, "part", parts[piece->part < PART_EVENT ? piece->part : PART_EVENT]);
    emit_digest(out, "digest", &piece->digest);
    emit_int(out, "bytes", piece->bytes);
    emit_string(out, "state", states[vault_state_of(listing->vault, piece)]);
    emit_close(out, '}');
    return ++listing->count < MOST_PARTS;
}

bool content_list_parts(const struct vault *vault, int64_t seq, struct buf *out,
                        struct fault *fault)
{
    bool ok;

    emit_open(out, "parts", '[');
    ok = kept_pieces_visit(vault->store, vault->run, seq, seq + 1, add_part,
                           &(struct listing){vault, out, 0}, fault);
    emit_close(out, ']');
    return ok;
}
