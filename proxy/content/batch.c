#include "proxy/content/batch.h"

#include "proxy/base/limits.h"
#include "proxy/run/pools.h"

#include <endian.h>

enum {
    BATCH_BYTES = 256 * 1024,
    SWEEP_BYTES = 1024 * 1024,
    SWEEP_CHUNKS = 200,
    ROW_BYTES = 256, /* A piece counts as this much more than it has, for its rows. */
    /* This stays free above the defence's reserve, for the log and the pages of one commit. */
    DISK_MARGIN_BYTES = 1024 * 1024,
};

/* A FACT_KEPT_BATCH is these numbers and then the ids of its chunks, in network order. */
enum {
    BATCH_AT,
    BATCH_SIZE,
    BATCH_IDS,
};

struct draft {
    struct content_batch *batch;
    struct vault *vault;
    struct buf ids;
    int64_t at;        /* The time of the youngest piece. */
    int64_t size;      /* What the batch adds to the ledger's bytes. */
    int64_t disk_room; /* It is negative when even digests must not be written. */
    int64_t swept_bytes, swept_chunks;
    bool more_to_sweep;
};

static void add_number(struct buf *out, int64_t number)
{
    const uint64_t bytes = htobe64((uint64_t)number);

    buf_add(out, &bytes, sizeof bytes);
}

static int64_t number_at(const struct fact *fact, size_t index)
{
    uint64_t bytes = 0;

    if ((index + 1) * sizeof bytes <= fact->len)
        memcpy(&bytes, fact->value + index * sizeof bytes, sizeof bytes);
    return (int64_t)be64toh(bytes);
}

static int64_t disk_room(void)
{
    uint64_t bytes;

    if (!pools_disk_free(&bytes))
        return INT64_MAX;
    return bytes < limits.free_disk_bytes
               ? -1
               : (int64_t)(bytes - limits.free_disk_bytes) - DISK_MARGIN_BYTES;
}

static bool fetch_waited(struct draft *draft, struct task *task, struct kept_piece *piece)
{
    const int64_t runs[] = {task->run, task->predecessor};
    struct fault *fault = &draft->batch->warning;
    bool found = false;

    for (size_t i = 0; i < COUNT_OF(runs) && runs[i] != 0 && !found; i++) {
        struct fault own = {0};
        struct kept_piece waited;
        struct vault vault;

        found = vault_open(&vault, draft->vault->store, runs[i], NULL, &own) &&
                kept_piece_find_waiting(vault.store, runs[i], &piece->digest, &waited, &own) &&
                vault_read(&vault, &waited, &task->bytes, &own);
        vault_close(&vault);
    }
    piece->bytes = (int64_t)task->bytes.len;
    return found || FAULT(fault, FAULT_UNAVAILABLE, "a dropped message had no copy left");
}

/* A body that is not its entry's would have an export denied. */
static bool hash(struct draft *draft, const struct task *task, struct kept_piece *piece)
{
    const struct digest claimed = piece->digest;

    piece->digest = digest_of(buf_text(&task->bytes), task->bytes.len);
    return piece->part != PART_BODY || piece->seq < 0 || digest_equal(&claimed, &piece->digest) ||
           FAULT(&draft->batch->warning, FAULT_DAMAGED, "a body does not have its entry's digest");
}

static bool has_room(struct draft *draft, const struct kept_piece *piece)
{
    struct fault *warning = &draft->batch->warning;

    if ((uint64_t)(draft->vault->ledger.bytes + piece->bytes + ROW_BYTES) > limits.kept_bytes)
        return FAULT(warning, FAULT_UNAVAILABLE, "the run has kept its limit (--max-kept-bytes)");
    return piece->bytes <= draft->disk_room ||
           FAULT(warning, FAULT_UNAVAILABLE, "the disk is nearly full (--min-free-disk)");
}

/* Gives the piece its ids, unless it cannot be kept. */
static void begin(struct draft *draft, struct task *task, struct progress *progress)
{
    struct kept_ledger *ledger = &draft->vault->ledger;
    struct kept_piece *piece = &progress->piece;
    struct fault fault = {0};

    progress->begun = true;
    piece->at = draft->vault->now;
    if (!(task->kind == TASK_KEEP ? hash(draft, task, piece) : fetch_waited(draft, task, piece)) ||
        !has_room(draft, piece))
        return;
    if (!vault_unlock(draft->vault, &fault)) {
        fault_set(&draft->batch->warning, fault.kind, "%s", fault.detail);
        return;
    }
    piece->id = ledger->next_id;
    ledger->next_id += vault_chunk_count(piece);
    ledger->bytes += piece->bytes + ROW_BYTES;
    draft->size += piece->bytes + ROW_BYTES;
    draft->disk_room -= piece->bytes;
}

static bool is_full(const struct draft *draft)
{
    return draft->batch->change.writes.len >= BATCH_BYTES;
}

/* A commit puts each fact once, and two waiting messages may have one digest. */
static bool has_twin(const struct draft *draft, const struct progress *progress)
{
    for (const struct progress *each = draft->batch->progress; each < progress; each++) {
        if (each->finished && each->piece.id > 0 && each->piece.seq == progress->piece.seq &&
            each->piece.part == progress->piece.part &&
            (each->piece.seq >= 0 || digest_equal(&each->piece.digest, &progress->piece.digest)))
            return true;
    }
    return false;
}

static void keep(struct draft *draft, struct task *task, struct progress *progress)
{
    struct kept_piece *piece = &progress->piece;
    struct change *change = &draft->batch->change;
    struct vault *vault = draft->vault;

    if (!progress->begun)
        begin(draft, task, progress);
    else if (draft->disk_room < 0 || piece->id < vault->ledger.first_id ||
             !vault_unlock(vault, &(struct fault){0}))
        piece->id = 0;
    for (; piece->id > 0 && progress->chunks < vault_chunk_count(piece); progress->chunks++) {
        if (is_full(draft))
            return;
        vault_add_chunk(vault, piece, progress->chunks, buf_text(&task->bytes), change);
        add_number(&draft->ids, piece->id + progress->chunks);
        draft->at = piece->at;
    }
    progress->finished = true;
    /* A waiting message is counted when it gets its entry. */
    progress->missed = piece->id == 0 && piece->seq >= 0;
    vault->ledger.missed += progress->missed;
    if ((piece->id > 0 || (piece->seq >= 0 && draft->disk_room >= 0)) && !has_twin(draft, progress))
        kept_piece_add(change, piece);
}

static void erase(struct draft *draft, const char *kind, int64_t number)
{
    change_add(&draft->batch->change, &(struct write){WRITE_ERASE, .fact.key = {kind, "", number}});
}

static bool sweep_batch(void *context, const struct fact *fact, struct fault *fault)
{
    struct draft *draft = context;
    struct kept_ledger *ledger = &draft->vault->ledger;
    const bool has_key = fact->key.number >= ledger->first_id;
    const size_t count = fact->len / sizeof(int64_t);

    (void)fault;
    ledger->due = has_key ? number_at(fact, BATCH_AT) + ledger->lifetime : 1;
    if (ledger->due > draft->vault->now ||
        (draft->more_to_sweep =
             draft->swept_bytes >= SWEEP_BYTES || draft->swept_chunks >= SWEEP_CHUNKS))
        return false;
    for (size_t i = BATCH_IDS; i < count; i++, draft->swept_chunks++)
        erase(draft, FACT_KEPT_CHUNK, number_at(fact, i));
    erase(draft, FACT_KEPT_BATCH, fact->key.number);
    /* The later batches of a large piece have a size of 0, and are full. */
    draft->swept_bytes +=
        number_at(fact, BATCH_SIZE) > 0 ? number_at(fact, BATCH_SIZE) : BATCH_BYTES;
    ledger->bytes -= has_key ? number_at(fact, BATCH_SIZE) : 0;
    ledger->due = 0;
    return true;
}

static bool sweep(struct draft *draft, struct progress *progress, struct fault *fault)
{
    struct vault *vault = draft->vault;

    vault->ledger.due = 0;
    if (!store_read_facts_from(vault->store, vault->run, (struct fact_key){FACT_KEPT_BATCH, "", 0},
                               sweep_batch, draft, fault))
        return false;
    if (vault->ledger.due == 0)
        vault_destroy_key(vault);
    progress->finished = !draft->more_to_sweep;
    return true;
}

static void list_chunks(struct draft *draft)
{
    struct kept_ledger *ledger = &draft->vault->ledger;
    const struct fact_key key = {FACT_KEPT_BATCH, "", ledger->next_id++};
    struct change *change = &draft->batch->change;
    struct buf value = {0};

    add_number(&value, draft->at);
    add_number(&value, draft->size);
    buf_add(&value, draft->ids.data, draft->ids.len);
    change_add(change, &(struct write){WRITE_FACT, .fact = {key, value.data, value.len}});
    change->writes.failed |= value.failed;
    if (ledger->due == 0)
        ledger->due = draft->at + ledger->lifetime;
    buf_free(&value);
}

bool batch_draw_up(struct content_batch *batch, struct store *store, struct fault *fault)
{
    struct draft draft = {batch, &batch->vault, .disk_room = disk_room()};
    struct kept_ledger *ledger = &batch->vault.ledger;
    bool ok = vault_open(&batch->vault, store, batch->tasks[0]->run, NULL, fault);

    batch->change.row.key = batch->vault.run;
    for (size_t i = 0; ok && i < batch->count; i++) {
        struct progress *progress = &batch->progress[i];
        struct task *task = batch->tasks[i];

        *progress = task->progress;
        if (is_full(&draft))
            continue;
        if (ledger->lifetime == 0 || task->kind == TASK_COUNT) {
            ledger->missed += task->missed;
            progress->finished = true;
        } else if (task->kind == TASK_ERASE) {
            vault_destroy_key(&batch->vault);
            ledger->due = 1;
            progress->finished = true;
        } else if (task->kind == TASK_SWEEP) {
            ok = sweep(&draft, progress, fault);
        } else {
            keep(&draft, task, progress);
        }
    }
    if (draft.ids.len > 0)
        list_chunks(&draft);
    kept_ledger_write(ledger, &batch->ledger);
    ok = ok && (!(draft.ids.failed || batch->change.writes.failed || batch->ledger.failed) ||
                FAULT_NO_MEMORY(fault));
    buf_free(&draft.ids);
    return ok;
}

bool batch_commit(struct content_batch *batch, struct store *store, struct fault *fault)
{
    const struct buf *before = &batch->vault.stored;
    const struct fact ledger = {{FACT_KEPT_LEDGER, "", 0}, batch->ledger.data, batch->ledger.len};

    return before->len == 0 || store_commit_beside(store, &batch->change, &ledger, before, fault);
}

void batch_free(struct content_batch *batch)
{
    vault_close(&batch->vault);
    buf_free(&batch->change.writes);
    buf_free(&batch->ledger);
}
