#include "journal/log/merge.h"

#include "journal/log/sequence.h"
#include "verifier/base/quote.h"

enum {
    PAGE_LEAVES = 256
};

struct merge {
    struct store *from, *to;
    struct log_batch batch;
    struct fault *fault;
};

/* Even an empty commit locks the log's head until the transaction ends. */
static bool lock_log(struct merge *merge)
{
    bool ok = true, locked = false;

    while (ok && !locked) {
        ok = log_batch_open(&merge->batch, merge->to, merge->fault) &&
             log_batch_commit(&merge->batch, merge->to, merge->fault);
        locked = !merge->batch.change.conflict;
        log_batch_free(&merge->batch);
    }
    return ok;
}

static bool commit(struct merge *merge)
{
    const bool ok =
        log_batch_commit(&merge->batch, merge->to, merge->fault) &&
        (!merge->batch.change.conflict ||
         FAULT(merge->fault, FAULT_UNAVAILABLE, "the database's log changed meanwhile"));

    log_batch_free(&merge->batch);
    return ok && log_batch_open(&merge->batch, merge->to, merge->fault);
}

/* The run keeps its salt, so that its commitments stay true. */
static struct batch_run *begin_run(struct merge *merge, struct batch_run *previous, int64_t index)
{
    const struct logged_run *logged;
    struct batch_run *run = NULL;
    struct buf found = {0};

    if (logged_run_is_live(&previous->logged))
        fault_set(
            merge->fault, FAULT_UNAVAILABLE,
            "the folder's log has a run %s, and so has the database: one log cannot hold both "
            "at once. Move the folder into another database",
            quote_text(previous->logged.run_id).text);
    else if (logged_runs_read(merge->from, index, 1, &found, merge->fault) && found.len == 0)
        fault_set(merge->fault, FAULT_DAMAGED, "the folder's log is damaged: a run is missing");
    logged = (const void *)found.data;
    if (merge->fault->kind == FAULT_NONE && logged != NULL &&
        (run = log_batch_begin_run(&merge->batch, previous, logged->origin, merge->fault)) != NULL)
        run->logged.salt = logged->salt;
    buf_free(&found);
    return run;
}

static bool keep_leaf(void *page, const struct fact *fact, struct fault *fault)
{
    struct leaf leaf;

    if (!leaf_read(&leaf, fact->value, fact->len))
        return FAULT(fault, FAULT_DAMAGED, "the folder's log is damaged: a leaf cannot be read");
    buf_add(page, &leaf, sizeof leaf);
    return !((struct buf *)page)->failed || FAULT_NO_MEMORY(fault);
}

static bool copy_leaves(struct merge *merge, int64_t from, int64_t to)
{
    struct buf page = {0};
    bool ok = tree_read_leaves(merge->from, from, to, keep_leaf, &page, merge->fault);

    for (int64_t index = from; ok && index < to; index++) {
        const struct leaf *leaf = (const struct leaf *)(const void *)page.data + (index - from);
        struct batch_run *run =
            log_batch_find(&merge->batch, merge->to, leaf->run_id, merge->fault);

        if (run != NULL && (leaf->event == LEAF_MADE || leaf->event == LEAF_FOUND))
            run = begin_run(merge, run, index);
        ok = run != NULL && log_batch_append(&merge->batch, merge->to, run, *leaf, merge->fault);
    }
    buf_free(&page);
    return ok && commit(merge);
}

static bool copy_cosignature(void *context, const struct fact *fact, struct fault *fault)
{
    struct merge *merge = context;
    struct write write = {WRITE_FACT, .fact = *fact};

    (void)fault;
    write.fact.key.kind = FACT_LOG_COSIGNATURE;
    change_add(&merge->batch.change, &write);
    return merge->batch.change.writes.len < (size_t)1024 * 1024 || commit(merge);
}

/* The leaves are all there, so the log can take the origin under which they were signed. */
static bool adopt(struct merge *merge, const struct tree_head *source)
{
    if (!digest_equal(&merge->batch.head.root, &source->root))
        return FAULT(merge->fault, FAULT_DAMAGED,
                     "the folder's log is damaged: its leaves do not give its root");
    memcpy(merge->batch.head.origin, source->origin, sizeof source->origin);
    return store_read_facts(merge->from, SHARED_RUN,
                            (struct fact_key){.kind = FACT_LOG_COSIGNATURE}, copy_cosignature,
                            merge, merge->fault) &&
           commit(merge);
}

bool merge_log(struct store *from, struct store *to, struct merged_log *out, struct fault *fault)
{
    struct merge merge = {from, to, .fault = fault};
    struct tree_head source = {0};
    bool ok = sequence_all(from, true, fault) && tree_read_head(from, &source, fault);

    if (!ok || source.size == 0)
        return ok;
    ok = lock_log(&merge) && sequence_all(to, false, fault) &&
         log_batch_open(&merge.batch, to, fault) &&
         (strcmp(merge.batch.head.origin, source.origin) != 0 ||
          FAULT(fault, FAULT_UNAVAILABLE,
                "the database already has the folder's log, %s: a second move would fork it",
                source.origin));
    out->appended = merge.batch.head.size > 0;
    for (int64_t at = 0; ok && at < source.size; at += PAGE_LEAVES)
        ok = copy_leaves(&merge, at,
                         source.size - at > PAGE_LEAVES ? at + PAGE_LEAVES : source.size);
    ok = ok && (out->appended || adopt(&merge, &source));
    memcpy(out->origin, merge.batch.head.origin, sizeof out->origin);
    memcpy(out->former_origin, source.origin, sizeof source.origin);
    log_batch_free(&merge.batch);
    return ok;
}
