#include "verifier/base/sorter.h"

#include <stdlib.h>
#include <unistd.h>

enum {
    BATCH_BYTES = 4 << 20
};

static const char no_memory[] = "out of memory";
static const char no_file[] = "a temporary file is needed, and cannot be written or read";

/* A sorted batch that is being read, through its own share of the sorter's memory. */
struct batch {
    char *share;
    size_t room, at, len;
    uint64_t offset, end; /* What is left of it in the file. */
};

static size_t batch_size(const struct sorter *sorter)
{
    return BATCH_BYTES / sorter->item_size * sorter->item_size;
}

static void sort_items(struct sorter *sorter)
{
    if (sorter->items.len > 0)
        qsort(sorter->items.data, sorter->items.len / sorter->item_size, sorter->item_size,
              sorter->order);
}

static void file_items(struct sorter *sorter)
{
    struct buf *items = &sorter->items;

    sort_items(sorter);
    if (sorter->file == NULL)
        sorter->file = tmpfile();
    if (sorter->file == NULL || fwrite(items->data, 1, items->len, sorter->file) != items->len ||
        fflush(sorter->file) != 0)
        sorter->error = no_file;
    sorter->filed += items->len;
    buf_clear(items);
}

void sorter_add(struct sorter *sorter, const void *item)
{
    if (sorter->error == NULL && sorter->items.len == batch_size(sorter))
        file_items(sorter);
    if (sorter->error == NULL)
        buf_add(&sorter->items, item, sorter->item_size);
    if (sorter->items.failed)
        sorter->error = no_memory;
}

static void refill(struct sorter *sorter, struct batch *batch)
{
    const uint64_t left = batch->end - batch->offset;

    batch->at = 0;
    batch->len = left < batch->room ? (size_t)left : batch->room;
    if (batch->len > 0 && pread(fileno(sorter->file), batch->share, batch->len,
                                (off_t)batch->offset) != (ssize_t)batch->len)
        sorter->error = no_file;
    batch->offset += batch->len;
}

static bool precedes(const struct sorter *sorter, size_t one, size_t other)
{
    const struct batch *a = sorter->batches + one, *b = sorter->batches + other;

    return one < sorter->batch_count && sorter->order(a->share + a->at, b->share + b->at) < 0;
}

static void sink(struct sorter *sorter, size_t place)
{
    while (2 * place + 1 < sorter->batch_count) {
        const size_t child = 2 * place + 1 + precedes(sorter, 2 * place + 2, 2 * place + 1);
        const struct batch moved = sorter->batches[place];

        if (!precedes(sorter, child, place))
            return;
        sorter->batches[place] = sorter->batches[child];
        sorter->batches[place = child] = moved;
    }
}

static void start_merge(struct sorter *sorter)
{
    const size_t size = batch_size(sorter), count = (size_t)((sorter->filed + size - 1) / size);
    const size_t room = (size / sorter->item_size / count + 1) * sorter->item_size;

    if (!buf_reserve(&sorter->items, count * room) ||
        (sorter->batches = calloc(count, sizeof *sorter->batches)) == NULL) {
        sorter->error = no_memory;
        return;
    }
    sorter->batch_count = count;
    for (size_t i = count; i-- > 0 && sorter->error == NULL;) {
        sorter->batches[i] = (struct batch){
            .share = sorter->items.data + i * room,
            .room = room,
            .offset = (uint64_t)i * size,
            .end = i + 1 < count ? (uint64_t)(i + 1) * size : sorter->filed,
        };
        refill(sorter, &sorter->batches[i]);
        sink(sorter, i);
    }
}

static void start_reading(struct sorter *sorter)
{
    if (sorter->file != NULL) {
        file_items(sorter);
        start_merge(sorter);
    } else if ((sorter->batches = calloc(1, sizeof *sorter->batches)) != NULL) {
        sort_items(sorter);
        *sorter->batches = (struct batch){.share = sorter->items.data, .len = sorter->items.len};
        sorter->batch_count = sorter->items.len > 0;
    } else {
        sorter->error = no_memory;
    }
}

static void drop_first(struct sorter *sorter)
{
    struct batch *first = sorter->batches;

    if ((first->at += sorter->item_size) == first->len)
        refill(sorter, first);
    if (first->len == 0)
        *first = sorter->batches[--sorter->batch_count];
    sink(sorter, 0);
}

const void *sorter_next(struct sorter *sorter)
{
    if (sorter->error != NULL)
        return NULL;
    if (sorter->batches == NULL)
        start_reading(sorter);
    else if (sorter->batch_count > 0)
        drop_first(sorter);
    if (sorter->error != NULL || sorter->batches == NULL || sorter->batch_count == 0)
        return NULL;
    return sorter->batches->share + sorter->batches->at;
}

void sorter_free(struct sorter *sorter)
{
    if (sorter->file != NULL)
        (void)fclose(sorter->file);
    buf_free(&sorter->items);
    free(sorter->batches);
    *sorter = (struct sorter){.item_size = sorter->item_size, .order = sorter->order};
}
