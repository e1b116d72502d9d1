#include "proxy/run/part.h"

#include "proxy/run/pools.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/unused_parts.h"

#include <string.h>

enum {
    PIECE_BYTES = 256 * 1024
};

void part_read(struct part *part, struct input in, const cJSON *list)
{
    const cJSON *items = input_list(in, list);
    const cJSON *item;
    struct digest digest;

    cJSON_ArrayForEach (item, items) {
        input_visit(in, item);
        if (!cJSON_IsString(item) ||
            !digest_parse(item->valuestring, strlen(item->valuestring), &digest)) {
            problem_set(in.problem, in.invalid,
                        "item %zu of \"%s\" must be \"sha256:\" and 64 lower-case hex digits",
                        part->documents.len / sizeof digest, list->string);
            break;
        }
        buf_add(&part->documents, &digest, sizeof digest);
    }
    if (part->documents.failed)
        problem_no_memory(in.problem);
    snapshot_sort(&part->documents);
    digest = digest_of(part->documents.data, part->documents.len);
    digest_format(&digest, part->name);
}

static void write_piece(struct waiter *waiter, bool committed)
{
    struct part *part = CONTAINER_OF(waiter, struct part, waiter);
    size_t left = part->documents.len - part->written;
    struct fact piece = {{FACT_SNAPSHOT_PART, part->name, (int64_t)(part->written / PIECE_BYTES)},
                         .len = left < PIECE_BYTES ? left : PIECE_BYTES};

    if (!committed || left == 0) {
        part->done(part, committed);
        return;
    }
    piece.value = part->documents.data + part->written;
    if (part->written == 0)
        queue_erase(&part->queue, (struct fact_key){FACT_UNUSED_PART, part->name, 0});
    part->written += piece.len;
    queue_write(&part->queue, &(struct write){.what = WRITE_FACT, .fact = piece});
    queue_sync(&part->queue, waiter);
}

void part_store(struct part *part, void (*done)(struct part *part, bool stored))
{
    part->done = done;
    part->queue = (struct write_queue){.writer = pools_writer(), .row.key = SHARED_RUN};
    part->waiter.done = write_piece;
    write_piece(&part->waiter, true);
}

bool parts_admit(struct store *store, const cJSON *names, struct fault *fault)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, names) {
        if (cJSON_IsString(item) && !unused_parts_admit(store, item->valuestring, fault))
            return false;
    }
    return true;
}

static bool add_piece(void *documents, const struct fact *piece, struct fault *fault)
{
    buf_add(documents, piece->value, piece->len);
    return !((struct buf *)documents)->failed || FAULT_NO_MEMORY(fault);
}

bool parts_fetch(struct store *store, const cJSON *names, struct buf *documents,
                 struct fault *fault)
{
    const cJSON *item;

    cJSON_ArrayForEach (item, names) {
        const char *name = cJSON_IsString(item) ? item->valuestring : "";
        const size_t start = documents->len;
        char found[DIGEST_TEXT_SIZE];
        struct digest digest;

        if (!store_read_facts(store, SHARED_RUN,
                              (struct fact_key){FACT_SNAPSHOT_PART, name, FACT_ANY_NUMBER},
                              add_piece, documents, fault))
            return false;
        digest = digest_of(buf_text(documents) + start, documents->len - start);
        if (strcmp(digest_format(&digest, found), name) != 0)
            return FAULT(fault, FAULT_NOT_FOUND,
                         "the snapshot part \"%.80s\" is not stored here: post it to /v1/snapshots",
                         name);
    }
    return true;
}
