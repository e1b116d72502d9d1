#include "proxy/console/timeline.h"

#include "journal/replay.h"
#include "proxy/console/sentence.h"
#include "verifier/base/emit.h"

#include <string.h>

enum {
    MOST_PAGE_BYTES = 8 * 1024 * 1024,
    SEARCH_ENTRIES = 1024,
};

struct timeline {
    struct timeline_request *request;
    struct journal journal; /* Only its header and its reader are used. */
    struct graph graph;     /* As the last entry left it, if `has_graph`. */
    bool has_graph;
    struct buf sentence;
    struct buf *out;
};

static const char *kind_name(const struct entry *entry)
{
    const enum timeline_kind kind = timeline_kind_of(entry);

    if (kind == TIMELINE_STOPPED || kind == TIMELINE_DEFENCE)
        return kind == TIMELINE_STOPPED ? "stopped" : "defence";
    return entry->event == EVENT_DELIVERY ? "message" : "tool";
}

static void follow_graph(struct timeline *timeline, const struct entry *entry)
{
    if (entry->event != EVENT_TOPOLOGY && entry->event != EVENT_DECISION &&
        entry->event != EVENT_FALLBACK)
        return;
    timeline->graph.count = 0;
    graph_add_all(&timeline->graph, &entry->edges);
    timeline->has_graph = true;
}

static bool look_for_graph(void *context, const struct fact *stored, struct fault *fault)
{
    static const char member[] = "\"edges\":";
    struct timeline *timeline = context;
    const struct shaped_entry *shaped;

    if (memmem(stored->value, stored->len, member, sizeof member - 1) == NULL)
        return true;
    if (!replay_read_entry(&timeline->journal, stored, &shaped, fault))
        return false;
    follow_graph(timeline, &shaped->entry);
    return true;
}

static bool search_back(struct timeline *timeline, struct store *store, int64_t run,
                        struct fault *fault)
{
    for (int64_t to = timeline->request->from; to > 0 && !timeline->has_graph;
         to -= SEARCH_ENTRIES) {
        if (!store_read_entries(store, run, to > SEARCH_ENTRIES ? to - SEARCH_ENTRIES : 0, to,
                                look_for_graph, timeline, fault))
            return false;
    }
    return true;
}

/* A decision lists what it changed, so the graph before it needs no search. */
static void undo_decision(struct graph *before, const struct entry *decision)
{
    graph_add_difference(before, &decision->edges, &decision->added);
    graph_add_all(before, &decision->removed);
    graph_sort(before);
}

static bool add_item(void *context, const struct fact *stored, struct fault *fault)
{
    struct timeline *timeline = context;
    struct buf *out = timeline->out;
    const struct shaped_entry *shaped;

    if (!replay_read_entry(&timeline->journal, stored, &shaped, fault))
        return false;
    const struct entry *entry = &shaped->entry;

    if (!timeline->has_graph && entry->event == EVENT_FALLBACK && !timeline->request->may_search) {
        timeline->request->must_search = true;
        return false;
    }
    if (!timeline->has_graph && entry->event == EVENT_DECISION)
        undo_decision(&timeline->graph, entry);
    buf_clear(&timeline->sentence);
    sentence_write((struct prose){&timeline->sentence, .plain = true}, entry,
                   &timeline->journal.header.agents, &timeline->graph);
    follow_graph(timeline, entry);

    emit_open(out, NULL, '{');
    emit_string(out, "kind", kind_name(entry));
    emit_string(out, "sentence", buf_text(&timeline->sentence));
    emit_raw(out, "entry", stored->value, stored->len);
    emit_close(out, '}');
    out->failed |= timeline->sentence.failed || timeline->graph.failed;
    return out->len < MOST_PAGE_BYTES;
}

bool timeline_write(struct store *store, const struct run_row *row,
                    struct timeline_request *request, struct buf *out, struct fault *fault)
{
    struct timeline timeline = {.request = request, .out = out};
    bool ok;

    emit_open(out, NULL, '{');
    emit_open(out, "timeline", '[');
    ok = replay_begin(&timeline.journal, store, row, row->entries, fault) &&
         (!request->may_search || search_back(&timeline, store, row->key, fault)) &&
         store_read_entries(store, row->key, request->from, request->from + request->limit,
                            add_item, &timeline, fault);
    emit_close(out, ']');
    emit_close(out, '}');
    if (request->must_search)
        buf_clear(out);
    journal_free(&timeline.journal);
    graph_free(&timeline.graph);
    buf_free(&timeline.sentence);
    return ok;
}
