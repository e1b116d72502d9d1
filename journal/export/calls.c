#include "journal/export/calls.h"

#include "journal/emit.h"
#include "journal/kept.h"

struct calls {
    struct lines *lines;
    struct hasher hasher;
    struct buf line; /* Empty between two calls. */
    int64_t seq;
    int64_t next_part;
};

/* A part that is missing is a null, so that an event's place in the list is its number. */
static void add_part(struct calls *calls, const struct digest *digest)
{
    static const char *const names[] = {
        [PART_REQUEST] = "request", [PART_ARGUMENTS] = "arguments", [PART_RESULT] = "result"};
    const int64_t part = calls->next_part++;
    const char *name = part < PART_EVENT ? names[part] : NULL;

    if (part == PART_EVENT)
        emit_open(&calls->line, "events", '[');
    if (digest != NULL)
        emit_digest(&calls->line, name, digest);
    else if (part != PART_REQUEST)
        emit_string(&calls->line, name, NULL);
}

static bool end_line(struct calls *calls, struct fault *fault)
{
    struct buf *line = &calls->line;

    if (line->len > 0) {
        while (calls->next_part < PART_EVENT)
            add_part(calls, NULL);
        buf_add_text(line, calls->next_part > PART_EVENT ? "]}\n" : "}\n");
        hasher_add(&calls->hasher, line->data, line->len);
        if (calls->lines->out != NULL)
            fwrite(line->data, 1, line->len, calls->lines->out);
        calls->lines->count++;
    }
    if (line->failed)
        return FAULT_NO_MEMORY(fault);
    buf_clear(line);
    return true;
}

static bool add_piece(void *context, const struct kept_piece *piece, struct fault *fault)
{
    struct calls *calls = context;

    if (piece->part == PART_BODY)
        return true;
    if (piece->seq != calls->seq) {
        if (!end_line(calls, fault))
            return false;
        calls->seq = piece->seq;
        calls->next_part = PART_REQUEST;
        emit_open(&calls->line, NULL, '{');
        emit_int(&calls->line, "seq", piece->seq);
    }
    while (calls->next_part < piece->part)
        add_part(calls, NULL);
    add_part(calls, kept_piece_is_absent(piece) ? NULL : &piece->digest);
    return true;
}

bool calls_write(struct lines *lines, struct store *store, int64_t run, int64_t entries,
                 struct fault *fault)
{
    struct calls calls = {.lines = lines, .seq = -1};
    struct kept_ledger ledger;
    bool ok;

    hasher_start(&calls.hasher);
    ok = kept_ledger_read(store, run, &ledger, NULL, fault) &&
         kept_pieces_visit(store, run, 0, ledger.lifetime > 0 ? entries : 0, add_piece, &calls,
                           fault) &&
         end_line(&calls, fault);
    lines->always_listed = ledger.lifetime > 0;
    lines->digest = hasher_end(&calls.hasher);
    buf_free(&calls.line);
    return ok;
}
