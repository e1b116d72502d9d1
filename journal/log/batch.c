#include "journal/log/batch.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    ORIGIN_BYTES = 16
};

static const struct fact_key head_key = {FACT_LOG_HEAD, "", 0};

static bool fill_randomly(uint8_t *bytes, size_t len, struct fault *fault)
{
    return getrandom(bytes, len, 0) == (ssize_t)len ||
           FAULT(fault, FAULT_UNAVAILABLE, "the system gives no random bytes");
}

bool log_batch_open(struct log_batch *batch, struct store *store, struct fault *fault)
{
    uint8_t random[ORIGIN_BYTES];

    batch->change.row.key = SHARED_RUN;
    if (!tree_read_head(store, &batch->base, fault))
        return false;
    batch->head = batch->base;
    if (batch->base.origin[0] != '\0')
        return true;
    if (!fill_randomly(random, sizeof random, fault))
        return false;
    memcpy(batch->head.origin, LOG_ORIGIN_PREFIX, sizeof LOG_ORIGIN_PREFIX);
    hex_format(random, sizeof random, batch->head.origin + strlen(LOG_ORIGIN_PREFIX));
    return true;
}

void log_batch_free(struct log_batch *batch)
{
    for (struct batch_run *run = batch->runs, *next; run != NULL; run = next) {
        next = run->next;
        free(run);
    }
    buf_free(&batch->change.writes);
    *batch = (struct log_batch){0};
}

static struct batch_run *add_run(struct log_batch *batch, const char *run_id, struct fault *fault)
{
    struct batch_run *run = calloc(1, sizeof *run);

    if (run == NULL) {
        (void)FAULT_NO_MEMORY(fault);
        return NULL;
    }
    snprintf(run->logged.run_id, sizeof run->logged.run_id, "%s", run_id);
    run->next = batch->runs;
    return batch->runs = run;
}

struct batch_run *log_batch_find(struct log_batch *batch, struct store *store, const char *run_id,
                                 struct fault *fault)
{
    struct batch_run *run = batch->runs;
    struct logged_run stored;

    while (run != NULL && strcmp(run->logged.run_id, run_id) != 0)
        run = run->next;
    if (run == NULL && logged_run_find(store, run_id, &stored, fault) &&
        (run = add_run(batch, run_id, fault)) != NULL && stored.use > 0)
        run->logged = stored;
    return run;
}

struct batch_run *log_batch_begin_run(struct log_batch *batch, struct batch_run *previous,
                                      const char *origin, struct fault *fault)
{
    struct batch_run *run = add_run(batch, previous->logged.run_id, fault);

    if (run == NULL || !fill_randomly(run->logged.salt.bytes, LEAF_SALT_BYTES, fault))
        return NULL;
    previous->superseded = true;
    run->logged.use = previous->logged.use + 1;
    run->logged.sealed.index = run->logged.deleted.index = NO_LEAF;
    snprintf(run->logged.origin, sizeof run->logged.origin, "%s", origin);
    return run;
}

bool log_batch_has_place(const struct log_batch *batch, struct store *store,
                         const struct batch_run *run, int64_t entries, bool *out,
                         struct fault *fault)
{
    char name[PLACE_NAME_SIZE];
    struct write write;
    int64_t index;

    if (!place_read(store, place_key(&run->logged, entries, name), &index, fault))
        return false;
    *out = index != NO_LEAF;
    for (size_t at = 0; !*out && change_next(&batch->change, &at, &write);)
        *out = write.fact.key.number == entries && strcmp(write.fact.key.name, name) == 0;
    return true;
}

bool log_batch_append(struct log_batch *batch, struct store *store, struct batch_run *run,
                      struct leaf leaf, struct fault *fault)
{
    const struct logged_leaf place = {batch->head.size, leaf.time};
    const int64_t entries = (int64_t)leaf.entries;
    struct logged_run *logged = &run->logged;
    char name[PLACE_NAME_SIZE];
    struct buf line = {0};

    if (batch->head.size == batch->base.size &&
        !tree_resume(store, &batch->base, &batch->tree, fault))
        return false;
    memcpy(leaf.run_id, logged->run_id, sizeof leaf.run_id);
    leaf.use = (uint64_t)logged->use;
    leaf_write(&line, &leaf);
    tree_append(&batch->tree, buf_text(&line), line.len, &batch->change);
    batch->change.writes.failed |= line.failed;
    buf_free(&line);
    batch->head.size++;
    batch->head.root = merkle_log_root(&batch->tree);

    run->changed = true;
    if (entries > logged->entries)
        logged->entries = entries;
    if (leaf.event == LEAF_MADE || leaf.event == LEAF_FOUND) {
        logged->first = place;
        logged->found = leaf.event == LEAF_FOUND;
    }
    if (leaf.event == LEAF_SEALED)
        logged->sealed = place;
    else if (leaf.event == LEAF_DELETED)
        logged->deleted = place;
    else
        place_put(place_key(logged, entries, name), place.index, &batch->change);
    return !batch->change.writes.failed || FAULT_NO_MEMORY(fault);
}

bool log_batch_is_empty(const struct log_batch *batch)
{
    return batch->change.writes.len == 0 && batch->head.surveyed == batch->base.surveyed &&
           strcmp(batch->head.origin, batch->base.origin) == 0;
}

/* Of nodes that begin a log at once, the first wins. The others' batches are then conflicts. */
static bool begin_log(struct log_batch *batch, struct store *store, struct fault *fault)
{
    struct change change = {.row.key = SHARED_RUN};
    struct buf value = {0};
    bool ok;

    memcpy(batch->base.origin, batch->head.origin, sizeof batch->base.origin);
    tree_write_head(&batch->base, &value);
    change_add(&change, &(struct write){WRITE_FIRST, .fact = {head_key, value.data, value.len}});
    ok = value.failed || change.writes.failed ? FAULT_NO_MEMORY(fault)
                                              : store_commit(store, &change, fault);
    buf_free(&change.writes);
    buf_free(&value);
    return ok;
}

bool log_batch_commit(struct log_batch *batch, struct store *store, struct fault *fault)
{
    struct buf before = {0}, after = {0};
    bool ok;

    if (batch->base.origin[0] == '\0' && !begin_log(batch, store, fault))
        return false;
    for (const struct batch_run *run = batch->runs; run != NULL; run = run->next) {
        if (run->changed)
            logged_run_put(&run->logged, !run->superseded, &batch->change);
    }
    tree_write_head(&batch->base, &before);
    tree_write_head(&batch->head, &after);
    ok = before.failed || after.failed || batch->change.writes.failed
             ? FAULT_NO_MEMORY(fault)
             : store_commit_beside(store, &batch->change,
                                   &(struct fact){head_key, after.data, after.len}, &before, fault);
    buf_free(&before);
    buf_free(&after);
    return ok;
}
