#include "proxy/export/proof.h"

#include "journal/log/cosignatures.h"
#include "journal/log/pending.h"
#include "journal/log/run_proof.h"
#include "verifier/evidence/files.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    PAUSE_MS = 20,
    MOST_PAUSES = 50,
};

/* A running server appends a leaf a moment after its act. One that has crashed never will, so the
 * patience is for the whole command. */
static bool await_pending(struct store *store, struct fault *fault)
{
    static int pauses;
    bool ok = true;

    for (bool any = true; ok && any && pauses < MOST_PAUSES;) {
        struct buf pending = {0};

        ok = pending_read(store, 1, &pending, fault);
        if ((any = pending.len > 0)) {
            pauses++;
            usleep(PAUSE_MS * 1000);
        }
        buf_free(&pending);
    }
    return ok;
}

static void explain_absence(const struct run_row *row, const struct run_leaf *leaf,
                            const struct fault *cause, FILE *notes)
{
    fprintf(notes, "%s: left out " PROOF_FILE_NAME ", since ", row->run_id);
    if (cause->kind != FAULT_NONE)
        fprintf(notes, "%s\n", cause->detail);
    else if (leaf->belies)
        fprintf(notes, "the log's leaf for this run id and size commits to another journal\n");
    else
        fprintf(notes,
                "the log has no leaf for this size yet. A server adds one: GET "
                "/v1/runs/%s/" PROOF_FILE_NAME "?entries=%" PRId64 "\n",
                row->run_id, row->entries);
}

static bool note_if_unwitnessed(struct store *store, const struct run_row *row,
                                const struct run_leaf *leaf, FILE *notes, struct fault *fault)
{
    int64_t size;

    if (!cosignatures_latest_size(store, &size, fault))
        return false;
    if (size > 0 && size <= leaf->index)
        fprintf(notes,
                "%s: " PROOF_FILE_NAME " has no cosignature, since no witness has seen its leaf "
                "yet. Export again once a server with --witness has reached them\n",
                row->run_id);
    return true;
}

bool export_proof_write(struct store *store, const struct run_row *row, const struct key *key,
                        FILE *out, FILE *notes, struct fault *fault)
{
    struct run_leaf leaf = {.index = NO_LEAF};
    struct fault own = {0};
    struct buf text = {0};

    if (run_leaf_find(store, row, row->entries, &leaf, &own) && leaf.index == NO_LEAF)
        (void)!(await_pending(store, &own) && run_leaf_find(store, row, row->entries, &leaf, &own));
    if (own.kind == FAULT_NONE && leaf.index != NO_LEAF &&
        run_proof_write(store, &leaf, 0, key, &text, &own) &&
        note_if_unwitnessed(store, row, &leaf, notes, &own))
        fputs(buf_text(&text), out);
    else if (own.kind != FAULT_UNAVAILABLE)
        explain_absence(row, &leaf, &own, notes);
    buf_free(&text);
    return own.kind != FAULT_UNAVAILABLE || FAULT(fault, own.kind, "%s", own.detail);
}
