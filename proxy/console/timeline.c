#include "proxy/console/timeline.h"

#include "journal/emit.h"
#include "journal/replay.h"
#include "proxy/console/entry_search.h"
#include "proxy/content/reading.h"

#include <inttypes.h>

enum {
    MOST_PAGE_BYTES = 8 * 1024 * 1024,
    /* One answer looks at no more than this, counting the content that it decrypts. */
    STEP_ENTRIES = 50000,
    STEP_BYTES = 32 * 1024 * 1024,
    BATCH_ENTRIES = 512,
    BATCH_BYTES = 4 * 1024 * 1024,
};

/* Consecutive entries, copied out of the store so that it is free for other questions. */
struct batch {
    int64_t first;
    size_t count;
    size_t starts[BATCH_ENTRIES + 1];
    struct buf bytes;
};

struct timeline {
    const struct timeline_query *query;
    struct store *store;
    struct journal journal; /* Only its header and its reader are used. */
    struct vault vault;
    struct entry_search *search; /* Or NULL. */
    uint32_t agent;
    int64_t from, to; /* The entries that are yet to be looked at. */
    int64_t seen, seen_bytes, found;
    struct batch batch;
    struct timeline_item item;
    struct buf items; /* In the order of their finding, each followed by a NUL. */
};

static bool add_to_batch(void *context, const struct fact *stored, struct fault *fault)
{
    struct batch *batch = context;

    if (stored->key.number != batch->first + (int64_t)batch->count)
        return false;
    buf_add(&batch->bytes, stored->value, stored->len);
    batch->starts[++batch->count] = batch->bytes.len;
    return batch->bytes.failed ? FAULT_NO_MEMORY(fault) : batch->bytes.len < BATCH_BYTES;
}

/* The store reads only forwards. So a batch that large entries cut short of the range's end is
 * read again from nearer that end. */
static bool read_batch(struct timeline *timeline, struct fault *fault)
{
    const struct timeline_query *query = timeline->query;
    const struct run_row *row = &timeline->journal.queue.row;
    struct batch *batch = &timeline->batch;
    const int64_t left = timeline->to - timeline->from, likely = query->limit + timeline->seen;
    int64_t wanted = left < likely ? left : likely;

    for (wanted = wanted < BATCH_ENTRIES ? wanted : BATCH_ENTRIES;;
         wanted = (int64_t)batch->count) {
        batch->first = query->is_backward ? timeline->to - wanted : timeline->from;
        batch->count = 0;
        buf_clear(&batch->bytes);
        if (!store_read_entries(timeline->store, row->key, batch->first, batch->first + wanted,
                                add_to_batch, batch, fault))
            return false;
        timeline->seen_bytes += (int64_t)batch->bytes.len;
        if (batch->count == 0)
            return FAULT(fault, FAULT_DAMAGED, "the stored journal of run %s lacks entry %" PRId64,
                         row->run_id, batch->first);
        if (!query->is_backward || (int64_t)batch->count == wanted)
            return true;
    }
}

static bool add_details(struct timeline *timeline, struct fault *fault)
{
    const struct timeline_item *item = &timeline->item;
    struct buf *out = &timeline->items;

    emit_digest(out, "digest", &item->shaped->digest);
    if (item->has_change) {
        emit_edges(out, "removed", &item->removed, item->agents);
        emit_edges(out, "added", &item->added, item->agents);
    }
    return content_list_parts(&timeline->vault, item->shaped->entry.seq, out, fault);
}

static bool look_at(struct timeline *timeline, const struct fact *stored, struct fault *fault)
{
    const struct timeline_query *query = timeline->query;
    struct timeline_item *item = &timeline->item;
    struct buf *out = &timeline->items;
    enum entry_match match = MATCH_IN_ENTRY;

    if (!timeline_item_read(item, &timeline->journal, timeline->store, stored, fault))
        return false;
    timeline->seen++;
    timeline->seen_bytes += (int64_t)item->read_bytes;
    if (!timeline_item_passes(item, query->filter) ||
        (query->agent != NULL && !timeline_item_concerns(item, timeline->agent)))
        return true;
    if (timeline->search != NULL)
        match = entry_search_try(timeline->search, item, &timeline->seen_bytes, fault);
    if (match == MATCH_NONE)
        return fault->kind == FAULT_NONE;
    timeline->found++;
    buf_add_text(out, "{");
    timeline_item_emit(item, out);
    if (match == MATCH_IN_CONTENT)
        emit_bool(out, "inContent", true);
    if (query->is_single && !add_details(timeline, fault))
        return false;
    buf_add(out, "}", sizeof "}");
    return !out->failed || FAULT_NO_MEMORY(fault);
}

static bool goes_on(const struct timeline *timeline)
{
    return timeline->from < timeline->to && timeline->found < timeline->query->limit &&
           timeline->items.len < MOST_PAGE_BYTES && timeline->seen < STEP_ENTRIES &&
           timeline->seen_bytes < STEP_BYTES;
}

/* Each batch gives up at least one entry, so that every answer gets further. */
static bool look_through(struct timeline *timeline, struct fault *fault)
{
    const struct batch *batch = &timeline->batch;

    while (goes_on(timeline)) {
        if (!read_batch(timeline, fault))
            return false;
        for (size_t done = 0; done < batch->count && (done == 0 || goes_on(timeline)); done++) {
            const int64_t seq = timeline->query->is_backward ? --timeline->to : timeline->from++;
            const size_t *start = &batch->starts[seq - batch->first];
            const struct fact stored = {
                {.number = seq}, batch->bytes.data + start[0], start[1] - start[0]};

            if (!look_at(timeline, &stored, fault))
                return false;
        }
    }
    return true;
}

static void emit_items(const struct timeline *timeline, struct buf *out)
{
    const char *start = buf_text(&timeline->items), *end = start + timeline->items.len;

    while (start < end) {
        const char *item = start;

        if (timeline->query->is_backward) {
            const char *gap = memrchr(start, '\0', (size_t)(end - 1 - start));

            end = item = gap != NULL ? gap + 1 : start;
        } else {
            start += strlen(item) + 1;
        }
        emit_raw(out, NULL, item, strlen(item));
    }
}

static void emit_page(const struct timeline *timeline, struct buf *out)
{
    emit_open(out, NULL, '{');
    emit_open(out, "timeline", '[');
    emit_items(timeline, out);
    emit_close(out, ']');
    if (timeline->from < timeline->to)
        emit_int(out, "next", timeline->query->is_backward ? timeline->to : timeline->from - 1);
    else
        emit_string(out, "next", NULL);
    emit_int(out, "entries", timeline->journal.queue.row.entries);
    emit_close(out, '}');
}

/* Holds the query to the run, and narrows the range if the search is for an entry's number. */
static bool prepare(struct timeline *timeline, struct problem *problem)
{
    const struct timeline_query *query = timeline->query;
    const struct names *agents = &timeline->journal.header.agents;
    const int64_t entries = timeline->journal.queue.row.entries;
    int64_t seq;

    timeline->from = query->from;
    timeline->to = query->to < entries ? query->to : entries;
    if (query->is_single && query->from >= entries)
        return PROBLEM(problem, PROBLEM_NOT_FOUND, "this run has no entry %" PRId64, query->from);
    if (query->agent != NULL && !names_find(agents, query->agent, &timeline->agent))
        return PROBLEM(problem, PROBLEM_AGENT_NOT_FOUND, "this run has no agent \"%s\"",
                       query->agent);
    if (query->search == NULL)
        return true;
    if (entry_search_is_seq(query->search, entries, &seq)) {
        timeline->from = seq > timeline->from ? seq : timeline->from;
        timeline->to = seq < timeline->to ? seq + 1 : timeline->to;
        return true;
    }
    timeline->search =
        entry_search_new(query->search, agents, &timeline->vault, query->may_see_content, problem);
    return timeline->search != NULL;
}

void timeline_write(struct store *store, const struct run_row *row,
                    const struct timeline_query *query, struct buf *out, struct problem *problem,
                    struct fault *fault)
{
    struct timeline timeline = {.query = query, .store = store};
    const bool needs_vault = query->is_single || query->search != NULL;

    if (replay_begin(&timeline.journal, store, row, row->entries, fault) &&
        (!needs_vault || vault_open(&timeline.vault, store, row->key, row->run_id, fault)) &&
        prepare(&timeline, problem) && look_through(&timeline, fault))
        (query->is_single ? emit_items : emit_page)(&timeline, out);
    entry_search_free(timeline.search);
    vault_close(&timeline.vault);
    journal_free(&timeline.journal);
    timeline_item_free(&timeline.item);
    buf_free(&timeline.batch.bytes);
    buf_free(&timeline.items);
}
