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

/* Climbs from the node at `index`, in a level whose last node is `last`. `whole` becomes the root,
 * and `prefix` that of the tree which ends with the node. False if the path has the wrong length.
 */
static bool climb(uint64_t index, uint64_t last, const struct digest *hashes, size_t count,
                  struct digest *whole, struct digest *prefix)
{
    size_t used = 0;

    for (; last > 0; index >>= 1, last >>= 1) {
        if (index == last && index % 2 == 0)
            continue; /* The node has no sibling at this level. */
        if (used == count)
            return false;
        if (index % 2 == 1) {
            *whole = merkle_node(&hashes[used], whole);
            *prefix = merkle_node(&hashes[used], prefix);
        } else {
            *whole = merkle_node(whole, &hashes[used]);
        }
        used++;
    }
    return used == count;
}

bool merkle_includes(uint64_t size, const struct digest *root, uint64_t index,
                     const struct digest *leaf, const struct merkle_path *path)
{
    struct digest whole = *leaf, prefix = *leaf;

    return index < size && climb(index, size - 1, path->hashes, path->count, &whole, &prefix) &&
           digest_equal(&whole, root);
}

bool merkle_extends(uint64_t size, const struct digest *root, uint64_t old_size,
                    const struct digest *old_root, const struct merkle_path *path)
{
    uint64_t index = old_size - 1, last = size - 1;
    struct digest whole, prefix;
    size_t given;

    if (old_size == 0 || old_size >= size)
        return old_size > 0 && old_size == size && path->count == 0 && digest_equal(old_root, root);
    /* The climb starts at the old tree's last full subtree. The path gives its root first, unless
     * it is the whole old tree. */
    for (; index % 2 == 1; index >>= 1)
        last >>= 1;
    given = index > 0;
    if (path->count < given)
        return false;
    whole = prefix = given > 0 ? path->hashes[0] : *old_root;
    return climb(index, last, path->hashes + given, path->count - given, &whole, &prefix) &&
           digest_equal(&whole, root) && digest_equal(&prefix, old_root);
}
