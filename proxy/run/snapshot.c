#include "proxy/run/snapshot.h"

#include "proxy/run/run.h"

#include <stdlib.h>

/* A level of the tree. The hashes of the leaves are not kept, since a proof needs only one. */
struct level {
    struct digest *nodes;
    size_t count;
    bool leaves;
};

static struct level leaves_of(const struct buf *documents)
{
    return (struct level){(struct digest *)documents->data, documents->len / sizeof(struct digest),
                          true};
}

static struct level above(const struct snapshot *snapshot, struct level level)
{
    return (struct level){level.leaves ? snapshot->nodes : level.nodes + level.count,
                          (level.count + 1) / 2, false};
}

static struct digest node_at(struct level level, size_t index)
{
    return level.leaves ? merkle_leaf(level.nodes[index].bytes, DIGEST_BYTES) : level.nodes[index];
}

void snapshot_sort(struct buf *documents)
{
    const struct level all = leaves_of(documents);
    size_t kept = 1;

    if (all.count == 0)
        return;
    qsort(all.nodes, all.count, sizeof *all.nodes, digest_compare);
    for (size_t i = 1; i < all.count; i++) {
        if (!digest_equal(&all.nodes[i], &all.nodes[kept - 1]))
            all.nodes[kept++] = all.nodes[i];
    }
    documents->len = kept * sizeof *all.nodes;
}

bool snapshot_build(struct snapshot *snapshot)
{
    struct level level;

    snapshot_sort(&snapshot->documents);
    level = leaves_of(&snapshot->documents);
    snapshot->nodes = calloc(level.count + MERKLE_MAX_STEPS, sizeof *snapshot->nodes);
    if (snapshot->nodes == NULL || snapshot->documents.failed)
        return false;
    for (; level.count > 1; level = above(snapshot, level)) {
        struct digest *parents = above(snapshot, level).nodes;

        for (size_t i = 0; i < level.count; i += 2) {
            parents[i / 2] = node_at(level, i);
            if (i + 1 < level.count) {
                const struct digest right = node_at(level, i + 1);

                parents[i / 2] = merkle_node(&parents[i / 2], &right);
            }
        }
    }
    snapshot->root = level.count > 0 ? node_at(level, 0) : digest_of("", 0);
    return true;
}

bool snapshot_find(const struct snapshot *snapshot, const struct digest *document, size_t *index)
{
    const struct level all = leaves_of(&snapshot->documents);
    const struct digest *found =
        all.count > 0 ? bsearch(document, all.nodes, all.count, sizeof *all.nodes, digest_compare)
                      : NULL;

    if (found != NULL)
        *index = (size_t)(found - all.nodes);
    return found != NULL;
}

size_t snapshot_prove(const struct snapshot *snapshot, size_t index,
                      struct merkle_step steps[MERKLE_MAX_STEPS])
{
    size_t count = 0;

    for (struct level level = leaves_of(&snapshot->documents); level.count > 1;
         level = above(snapshot, level), index /= 2) {
        if ((index ^ 1) < level.count)
            steps[count++] = (struct merkle_step){index % 2 == 1, node_at(level, index ^ 1)};
    }
    return count;
}

void snapshot_free(struct snapshot *snapshot)
{
    buf_free(&snapshot->documents);
    free(snapshot->nodes);
    *snapshot = (struct snapshot){0};
}

const struct snapshot *snapshot_of(const struct run *run)
{
    return &run->snapshot;
}
