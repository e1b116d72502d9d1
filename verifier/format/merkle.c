#include "verifier/format/merkle.h"

static struct digest tagged_hash(uint8_t tag, const void *bytes, size_t len)
{
    struct hasher hasher;

    hasher_start(&hasher);
    hasher_add(&hasher, &tag, 1);
    hasher_add(&hasher, bytes, len);
    return hasher_end(&hasher);
}

struct digest merkle_leaf(const void *bytes, size_t len)
{
    return tagged_hash(0, bytes, len);
}

struct digest merkle_node(const struct digest *left, const struct digest *right)
{
    const struct digest pair[] = {*left, *right};

    return tagged_hash(1, pair, sizeof pair);
}

struct digest merkle_follow(const struct digest *document, const struct merkle_step *steps,
                            size_t count)
{
    struct digest node = merkle_leaf(document->bytes, DIGEST_BYTES);

    for (size_t i = 0; i < count; i++) {
        const struct digest *sibling = &steps[i].sibling;
        node = steps[i].left ? merkle_node(sibling, &node) : merkle_node(&node, sibling);
    }
    return node;
}

void merkle_log_add(struct merkle_log *log, const void *bytes, size_t len)
{
    struct digest node = merkle_leaf(bytes, len);
    size_t level = 0;

    for (; (log->size >> level & 1) != 0; level++)
        node = merkle_node(&log->peaks[level], &node);
    log->peaks[level] = node;
    log->size++;
}

struct digest merkle_log_root(const struct merkle_log *log)
{
    struct digest root = digest_of("", 0);
    bool first = true;

    for (size_t level = 0; level < MERKLE_MAX_STEPS; level++) {
        if ((log->size >> level & 1) != 0) {
            root = first ? log->peaks[level] : merkle_node(&log->peaks[level], &root);
            first = false;
        }
    }
    return root;
}

bool merkle_includes(uint64_t size, const struct digest *root, uint64_t index,
                     const struct digest *leaf, const struct merkle_path *path)
{
    struct digest node = *leaf;
    size_t used = 0;

    if (index >= size)
        return false;
    for (uint64_t last = size - 1; last > 0; index >>= 1, last >>= 1) {
        if (index == last && index % 2 == 0)
            continue; /* The node has no sibling at this level. */
        if (used == path->count)
            return false;
        const struct digest *sibling = &path->hashes[used++];

        node = index % 2 == 1 ? merkle_node(sibling, &node) : merkle_node(&node, sibling);
    }
    return used == path->count && digest_equal(&node, root);
}
