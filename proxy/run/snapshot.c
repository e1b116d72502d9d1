#include "proxy/run/snapshot.h"

#include "proxy/run/component.h"
#include "proxy/run/part.h"

#include <stdlib.h>

/* All zeros has no documents, and no root yet. */
struct snapshot {
    struct buf documents; /* Of struct digest. */
    /* The levels above the leaves, lowest first. A node with no sibling moves up unchanged. */
    struct digest *nodes;
    struct digest root;
};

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

static bool build(struct snapshot *snapshot, struct buf *documents)
{
    struct level level;

    snapshot->documents = *documents;
    *documents = (struct buf){0};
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

static void free_tree(struct snapshot *snapshot)
{
    buf_free(&snapshot->documents);
    free(snapshot->nodes);
}

const struct snapshot *snapshot_of(const struct run *run)
{
    return run->snapshot;
}

bool snapshot_root_of(struct buf *documents, struct digest *root)
{
    struct snapshot snapshot = {0};
    const bool built = build(&snapshot, documents);

    *root = snapshot.root;
    free_tree(&snapshot);
    return built;
}

bool snapshot_fill(struct run *run, struct buf *documents)
{
    return build(run->snapshot, documents);
}

static bool count_documents(void *count, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    *(int64_t *)count += stored_int(value, "documents", 0);
    return true;
}

bool snapshot_count_stored(struct store *store, int64_t run, int64_t *documents,
                           struct fault *fault)
{
    return stored_objects(store, run, (struct fact_key){FACT_SNAPSHOT, "", 0}, count_documents,
                          documents, fault);
}

static bool copy_parts(void *parts, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return (*(cJSON **)parts = cJSON_Duplicate(input_get(value, "parts"), true)) != NULL;
}

bool snapshot_is_kept(const struct run *next, const struct run *old)
{
    return run_header(next)->has_snapshot_root && run_header(old)->has_snapshot_root &&
           digest_equal(&run_header(next)->snapshot_root, &run_header(old)->snapshot_root);
}

/* A sealed run admits no retrieval, so it does without its documents. */
static bool load(struct run *run, struct store *store, struct fault *fault)
{
    struct buf documents = {0};
    cJSON *parts = NULL;
    bool ok;

    if (!run_header(run)->has_snapshot_root || run_row(run)->sealed ||
        (run_takes_over(run) && snapshot_is_kept(run, run->giver)))
        return true;
    ok = stored_objects(store, run_row(run)->key, (struct fact_key){FACT_SNAPSHOT, "", 0},
                        copy_parts, &parts, fault) &&
         parts_fetch(store, parts, &documents, fault) &&
         (snapshot_fill(run, &documents) || FAULT_NO_MEMORY(fault));
    buf_free(&documents);
    cJSON_Delete(parts);
    if (fault->kind == FAULT_NOT_FOUND)
        fault->kind = FAULT_DAMAGED;
    return ok && (digest_equal(&run->snapshot->root, &run_header(run)->snapshot_root) ||
                  FAULT(fault, FAULT_DAMAGED, "the stored snapshot does not have the run's root"));
}

static void inherit(struct run *next, struct run *old)
{
    if (snapshot_is_kept(next, old))
        component_copy_facts(next, FACT_SNAPSHOT);
}

static void take_over(struct run *next, struct run *old)
{
    if (!snapshot_is_kept(next, old))
        return;
    *next->snapshot = *old->snapshot;
    *old->snapshot = (struct snapshot){0};
}

static void free_state(struct run *run)
{
    free_tree(run->snapshot);
}

const struct component snapshot_component = {
    .size = sizeof(struct snapshot),
    .load = load,
    .inherit = inherit,
    .take_over = take_over,
    .free = free_state,
};
