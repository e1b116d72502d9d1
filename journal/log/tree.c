#include "journal/log/tree.h"

#include "verifier/evidence/note.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    HEIGHT_NAME_SIZE = 4,
    PAGE_LEAVES = 4096, /* In one transaction. */
};

static bool damaged(const char *what, struct fault *fault)
{
    return FAULT(fault, FAULT_DAMAGED, "the store's log is damaged: %s", what);
}

static bool take_head(void *context, const struct fact *fact, struct fault *fault)
{
    struct tree_head *head = context;
    char size[20], root[DIGEST_TEXT_SIZE], surveyed;

    if (sscanf(fact->value, "%43s %18[0-9] %71s %c", head->origin, size, root, &surveyed) != 4 ||
        !digest_parse(root, strlen(root), &head->root))
        return damaged("its head cannot be read", fault);
    head->size = strtoll(size, NULL, 10);
    head->surveyed = surveyed == '1';
    return false;
}

bool tree_read_head(struct store *store, struct tree_head *out, struct fault *fault)
{
    *out = (struct tree_head){.root = digest_of("", 0)};
    return store_read_facts(store, SHARED_RUN, (struct fact_key){FACT_LOG_HEAD, "", 0}, take_head,
                            out, fault);
}

void tree_write_head(const struct tree_head *head, struct buf *out)
{
    char root[DIGEST_TEXT_SIZE];

    buf_printf(out, "%s %" PRId64 " %s %d", head->origin, head->size,
               digest_format(&head->root, root), head->surveyed);
}

static struct fact_key hash_key(int height, int64_t number, char name[HEIGHT_NAME_SIZE])
{
    snprintf(name, HEIGHT_NAME_SIZE, "%d", height % MERKLE_MAX_STEPS);
    return height == 0 ? (struct fact_key){FACT_LOG_LEAF, "", number}
                       : (struct fact_key){FACT_LOG_HASH, name, number};
}

static bool read_hash(struct store *store, int height, int64_t number, struct digest *out,
                      struct fault *fault)
{
    char name[HEIGHT_NAME_SIZE];
    struct buf value = {0};
    const bool ok =
        store_read_value(store, SHARED_RUN, hash_key(height, number, name), &value, fault) &&
        ((height == 0 ? value.len > 0 : value.len == DIGEST_BYTES) ||
         damaged("a part of its tree is missing", fault));

    if (ok && height == 0)
        *out = merkle_leaf(value.data, value.len);
    else if (ok)
        memcpy(out->bytes, value.data, DIGEST_BYTES);
    buf_free(&value);
    return ok;
}

/* The leaves from `from` up to `to` must be a subtree of the tree of size `to`. */
static bool read_peaks(struct store *store, int64_t from, int64_t to, struct merkle_log *out,
                       struct fault *fault)
{
    out->size = (uint64_t)(to - from);
    for (int height = 0; height < MERKLE_MAX_STEPS; height++) {
        if ((out->size >> height & 1) != 0 &&
            !read_hash(store, height, (to >> height) - 1, &out->peaks[height], fault))
            return false;
    }
    return true;
}

static bool read_root(struct store *store, int64_t from, int64_t to, struct digest *out,
                      struct fault *fault)
{
    struct merkle_log subtree;

    if (!read_peaks(store, from, to, &subtree, fault))
        return false;
    *out = merkle_log_root(&subtree);
    return true;
}

bool tree_rewind(struct store *store, struct tree_head *head, int64_t size, struct fault *fault)
{
    if (size == head->size)
        return true;
    head->size = size;
    return read_root(store, 0, size, &head->root, fault);
}

bool tree_resume(struct store *store, const struct tree_head *head, struct merkle_log *out,
                 struct fault *fault)
{
    struct digest root;

    if (!read_peaks(store, 0, head->size, out, fault))
        return false;
    root = merkle_log_root(out);
    return digest_equal(&root, &head->root) || damaged("its tree does not give its root", fault);
}

void tree_append(struct merkle_log *tree, const char *leaf, size_t len, struct change *change)
{
    const int64_t index = (int64_t)tree->size;
    struct digest node = merkle_leaf(leaf, len);
    char name[HEIGHT_NAME_SIZE];

    change_add(change, &(struct write){WRITE_FACT, .fact = {hash_key(0, index, name), leaf, len}});
    for (int height = 1; (index >> (height - 1) & 1) != 0; height++) {
        node = merkle_node(&tree->peaks[height - 1], &node);
        change_add(change,
                   &(struct write){WRITE_FACT, .fact = {hash_key(height, index >> height, name),
                                                        (const char *)node.bytes, DIGEST_BYTES}});
    }
    merkle_log_add(tree, leaf, len);
}

bool tree_write_checkpoint(const struct tree_head *head, const struct key *key, struct buf *out,
                           struct fault *fault)
{
    return note_write(out, head->origin, (uint64_t)head->size, &head->root, key) ||
           FAULT_NO_MEMORY(fault);
}

struct leaf_reading {
    fact_visitor *visit;
    void *context;
    int64_t next, end;
    bool stopped;
};

static bool take_leaf(void *context, const struct fact *leaf, struct fault *fault)
{
    struct leaf_reading *reading = context;

    if (leaf->key.number != reading->next)
        return false;
    reading->stopped = !reading->visit(reading->context, leaf, fault);
    return ++reading->next < reading->end && !reading->stopped;
}

bool tree_read_leaves(struct store *store, int64_t from, int64_t to, fact_visitor *visit,
                      void *context, struct fault *fault)
{
    struct leaf_reading reading = {visit, context, .next = from};

    while (reading.next < to && !reading.stopped) {
        reading.end = to - reading.next > PAGE_LEAVES ? reading.next + PAGE_LEAVES : to;
        if (!store_goes_on(store, fault) ||
            !store_read_facts_from(store, SHARED_RUN,
                                   (struct fact_key){FACT_LOG_LEAF, "", reading.next}, take_leaf,
                                   &reading, fault))
            return false;
        if (reading.next < reading.end && !reading.stopped)
            return damaged("a leaf is missing", fault);
    }
    return true;
}

/* Adds the roots beside the way up from a full subtree to the root of a tree of `size` leaves. */
static bool climb(struct store *store, int height, int64_t number, int64_t size,
                  struct merkle_path *out, struct fault *fault)
{
    for (; (size - 1) >> height > 0; height++, number >>= 1) {
        const int64_t from = (number ^ 1) << height, to = from + ((int64_t)1 << height);

        if (from < size &&
            !read_root(store, from, to < size ? to : size, &out->hashes[out->count++], fault))
            return false;
    }
    return true;
}

bool tree_prove_inclusion(struct store *store, int64_t index, int64_t size, struct merkle_path *out,
                          struct fault *fault)
{
    out->count = 0;
    return climb(store, 0, index, size, out, fault);
}

/* The proof is the old tree's last full subtree, unless that is all of it, and its way up. */
bool tree_prove_consistency(struct store *store, int64_t from, int64_t to, struct merkle_path *out,
                            struct fault *fault)
{
    int height = 0;
    int64_t number;

    out->count = 0;
    if (from == 0 || from == to)
        return true;
    while ((from >> height & 1) == 0)
        height++;
    number = (from >> height) - 1;
    return (number == 0 || read_hash(store, height, number, &out->hashes[out->count++], fault)) &&
           climb(store, height, number, to, out, fault);
}
