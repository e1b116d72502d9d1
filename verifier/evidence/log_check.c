#include "verifier/evidence/log_check.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MOST_LEAVES = 600000 /* Of one run: a leaf a minute for over a year, in 32 MiB. */
};

struct kept_leaf {
    uint64_t entries;
    uint64_t line;
    struct digest commitment;
};

static const struct kept_leaf *leaf_at(const struct log_check *check, size_t place)
{
    return (const struct kept_leaf *)(const void *)check->leaves.data + place;
}

static const char *keep(void *context, const struct leaf *leaf, const struct merkle_log *tree)
{
    const struct kept_leaf kept = {leaf->entries, tree->size, leaf->commitment};
    struct log_check *check = context;
    struct run_in_log run;

    if (tree->size == check->proven->size)
        check->root = merkle_log_root(tree);
    if (strcmp(leaf->run_id, check->proof->leaf.run_id) != 0)
        return NULL;
    if (leaf->use > check->most_uses)
        check->most_uses = leaf->use;
    if (leaf->use != check->proof->leaf.use)
        return NULL;
    if (check->leaf_count == MOST_LEAVES)
        return "past a limit: the run has more than 600000 leaves";
    run = run_in_log_of(leaf);
    if (check->leaf_count++ == 0)
        check->run = run;
    else
        run_in_log_add(&check->run, &run);
    buf_add(&check->leaves, &kept, sizeof kept);
    return check->leaves.failed ? "out of memory" : NULL;
}

static int by_entries(const void *first, const void *second)
{
    const struct kept_leaf *a = first, *b = second;

    return (a->entries > b->entries) - (a->entries < b->entries);
}

static enum rule check_same_log(const struct log_check *check, struct finding *finding)
{
    const struct log_head *head = &check->file.head, *proven = check->proven;

    if (strcmp(head->origin, proven->origin) != 0)
        return finding_set(finding, RULE_LOG_MISMATCH, FINDING_NO_ENTRY,
                           "it is the log %s, but the export is in %s", head->origin,
                           proven->origin);
    if (head->size < proven->size)
        return finding_set(finding, RULE_LOG_STALE, FINDING_NO_ENTRY,
                           "it has %" PRIu64 " leaves, but the export's proof is from a log of "
                           "%" PRIu64 ": fetch the log again",
                           head->size, proven->size);
    if (!digest_equal(&check->root, &proven->root))
        return finding_set(finding, RULE_LOG_MISMATCH, FINDING_NO_ENTRY,
                           "its first %" PRIu64 " leaves are not those of the export's proof: the "
                           "operator has signed two different logs under one origin",
                           proven->size);
    return RULE_NONE;
}

bool log_check_start(struct log_check *check, struct finding *finding)
{
    if (!log_file_read(&check->file, keep, check, finding))
        return false;
    /* The proven leaf is among those kept, once the two logs are the same. */
    if (finding->rule == RULE_NONE && check_same_log(check, finding) == RULE_NONE &&
        run_in_log_check(&check->run, finding) == RULE_NONE)
        qsort(check->leaves.data, check->leaf_count, sizeof(struct kept_leaf), by_entries);
    return true;
}

/* A leaf that does not fit stays the next one for good. */
static void match(struct log_check *check, uint64_t entries, const struct digest *head)
{
    for (; check->matched < check->leaf_count && leaf_at(check, check->matched)->entries == entries;
         check->matched++) {
        const struct digest ours =
            leaf_commitment(check->proof->salt, check->origin, entries, head);

        if (!digest_equal(&ours, &leaf_at(check, check->matched)->commitment))
            return;
    }
}

static bool begin(void *context, const struct header *header)
{
    struct log_check *check = context;

    (void)header;
    check->matched = 0;
    match(check, 0, &(struct digest){0});
    return true;
}

static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    (void)walk;
    match(context, (uint64_t)shaped->entry.seq + 1, &shaped->digest);
    return true;
}

struct record_observer log_check_observer(struct log_check *check,
                                          const struct record_observer *next)
{
    return (struct record_observer){begin, take, check, next};
}

enum rule log_check_end(const struct log_check *check, uint64_t entries, struct finding *finding)
{
    const struct kept_leaf *leaf;

    if (check->matched == check->leaf_count)
        return finding_clear(finding);
    leaf = leaf_at(check, check->matched);
    if (leaf->entries <= entries)
        return finding_set(finding, RULE_LOG_CONTRADICTION, FINDING_NO_ENTRY,
                           "line %" PRIu64 " commits to another history of this run's first "
                           "%" PRIu64 " entries than the export has",
                           leaf->line, leaf->entries);
    return finding_set(finding, RULE_LOG_BEYOND_RECORD, FINDING_NO_ENTRY,
                       "the run reached %" PRIu64 " entries, but the export has only %" PRIu64
                       ": ask for all of it",
                       check->run.entries, entries);
}

void log_check_free(struct log_check *check)
{
    buf_free(&check->leaves);
}
