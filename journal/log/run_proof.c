#include "journal/log/run_proof.h"

#include "journal/log/cosignatures.h"

static bool take_leaf(void *leaf, const struct fact *fact, struct fault *fault)
{
    return leaf_read(leaf, fact->value, fact->len) ||
           FAULT(fault, FAULT_DAMAGED, "the store's log is damaged: a leaf cannot be read");
}

bool run_leaf_find(struct store *store, const struct run_row *row, int64_t entries,
                   struct run_leaf *out, struct fault *fault)
{
    char name[PLACE_NAME_SIZE];
    struct logged_run logged;
    struct digest commitment;
    struct run_point point;

    *out = (struct run_leaf){.index = NO_LEAF};
    if (!logged_run_find(store, row->run_id, &logged, fault))
        return false;
    if (!logged_run_is_live(&logged))
        return true;
    if (row->sealed && entries == row->entries)
        out->index = logged.sealed.index;
    else if (!place_read(store, place_key(&logged, entries, name), &out->index, fault))
        return false;
    if (out->index == NO_LEAF)
        return true;
    if (!store_read_facts(store, SHARED_RUN, (struct fact_key){FACT_LOG_LEAF, "", out->index},
                          take_leaf, &out->leaf, fault) ||
        !run_point_read(store, row, entries, &point, fault))
        return false;
    out->salt = logged.salt;
    commitment = leaf_commitment(logged.salt.bytes, point.origin, (uint64_t)entries, &point.head);
    if ((out->belies = !digest_equal(&commitment, &out->leaf.commitment)))
        out->index = NO_LEAF;
    return true;
}

bool run_proof_write(struct store *store, const struct run_leaf *leaf, int64_t agreed,
                     const struct key *key, struct buf *out, struct fault *fault)
{
    struct tlog_proof proof = {.leaf = leaf->leaf, .index = (uint64_t)leaf->index};
    struct buf checkpoint = {0};
    struct tree_head head;
    const bool ok =
        cosigned_checkpoint(store, leaf->index + 1, agreed, key, &head, &checkpoint, fault) &&
        tree_prove_inclusion(store, leaf->index, head.size, &proof.path, fault);

    memcpy(proof.salt, leaf->salt.bytes, sizeof proof.salt);
    proof.checkpoint = buf_text(&checkpoint);
    if (ok)
        tlog_proof_write(out, &proof);
    buf_free(&checkpoint);
    return ok && (!out->failed || FAULT_NO_MEMORY(fault));
}
