#include "proxy/console/timeline_item.h"

#include "journal/emit.h"
#include "journal/milestone.h"
#include "journal/replay.h"
#include "proxy/console/sentence.h"

enum {
    LOOK_BACK_ENTRIES = 128,
    MOST_STRIDES = 2,
};

const char *const timeline_filter_names[] = {"", "message", "stopped", "tool", "defence", NULL};

struct look {
    struct timeline_item *item;
    struct journal *journal;
};

static bool look_for_graph(void *context, const struct fact *stored, struct fault *fault)
{
    static const char member[] = "\"edges\":";
    const struct look *look = context;
    const struct shaped_entry *shaped;

    look->item->read_bytes += stored->len;
    if (memmem(stored->value, stored->len, member, sizeof member - 1) == NULL)
        return true;
    if (!replay_read_entry(look->journal, stored, &shaped, fault))
        return false;
    look->item->before.count = 0;
    graph_add_all(&look->item->before, &shaped->entry.edges);
    look->item->has_change = true;
    return true;
}

/* If the milestones have yet to catch up with a long journal, the graph stays unknown. */
static bool replay_to_graph(struct timeline_item *item, struct store *store,
                            const struct run_row *row, int64_t seq, struct fault *fault)
{
    struct scene_reader reader = {0};
    const bool ok =
        scene_reader_open(&reader, store, row, seq, fault) &&
        scene_reader_advance(&reader, store, seq, MOST_STRIDES * reader.stride_bytes, fault);

    item->has_change = ok && reader.scene.entries == seq;
    item->read_bytes += reader.replayed_bytes;
    for (size_t i = 0; item->has_change && i < scene_edge_count(&reader.scene); i++) {
        if (scene_edge_at(&reader.scene, i)->state == EDGE_OPEN)
            graph_add(&item->before, scene_edge_at(&reader.scene, i)->edge);
    }
    graph_sort(&item->before);
    scene_reader_free(&reader);
    return ok;
}

/* A defence that keeps failing writes many fallbacks close together, and a short look back spares
 * each of them the replay from a milestone. */
static bool find_graph_before(struct timeline_item *item, struct journal *journal,
                              struct store *store, const struct fact *stored, struct fault *fault)
{
    const struct run_row *row = &journal->queue.row;
    const int64_t seq = stored->key.number;
    struct look look = {item, journal};

    for (int64_t to = seq, span = 1; !item->has_change && to > 0 && span < LOOK_BACK_ENTRIES;
         to -= span, span *= 2) {
        if (!store_read_entries(store, row->key, to > span ? to - span : 0, to, look_for_graph,
                                &look, fault))
            return false;
    }
    return (item->has_change || replay_to_graph(item, store, row, seq, fault)) &&
           replay_read_entry(journal, stored, &item->shaped, fault);
}

/* A decision lists what it changed, so the graph before it needs no search. */
static void undo_decision(struct graph *before, const struct entry *decision)
{
    graph_add_difference(before, &decision->edges, &decision->added);
    graph_add_all(before, &decision->removed);
    graph_sort(before);
}

bool timeline_item_read(struct timeline_item *item, struct journal *journal, struct store *store,
                        const struct fact *stored, struct fault *fault)
{
    item->agents = &journal->header.agents;
    item->before.count = item->removed.count = item->added.count = 0;
    item->read_bytes = 0;
    buf_clear(&item->sentence);
    if (!replay_read_entry(journal, stored, &item->shaped, fault))
        return false;
    if ((item->has_change = item->shaped->entry.event == EVENT_DECISION))
        undo_decision(&item->before, &item->shaped->entry);
    else if (item->shaped->entry.event == EVENT_FALLBACK &&
             !find_graph_before(item, journal, store, stored, fault))
        return false;
    if (item->has_change) {
        graph_add_difference(&item->removed, &item->before, &item->shaped->entry.edges);
        graph_add_difference(&item->added, &item->shaped->entry.edges, &item->before);
    }
    return !(item->before.failed || item->removed.failed || item->added.failed) ||
           FAULT_NO_MEMORY(fault);
}

void timeline_item_free(struct timeline_item *item)
{
    graph_free(&item->before);
    graph_free(&item->removed);
    graph_free(&item->added);
    buf_free(&item->sentence);
}

/* What the entry is about, whether or not it was stopped. */
static enum timeline_filter subject_of(const struct entry *entry)
{
    if (entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL)
        return FILTER_MESSAGE;
    return timeline_kind_of(entry) == TIMELINE_DEFENCE ? FILTER_DEFENCE : FILTER_TOOL;
}

static enum timeline_filter kind_of(const struct entry *entry)
{
    return timeline_kind_of(entry) == TIMELINE_STOPPED ? FILTER_STOPPED : subject_of(entry);
}

bool timeline_item_passes(const struct timeline_item *item, enum timeline_filter filter)
{
    const struct entry *entry = &item->shaped->entry;

    return filter == FILTER_NONE || filter == kind_of(entry) || filter == subject_of(entry);
}

static bool touches(const struct graph *graph, uint32_t agent)
{
    for (size_t i = 0; i < graph->count; i++) {
        if (graph->edges[i].from == agent || graph->edges[i].to == agent)
            return true;
    }
    return false;
}

bool timeline_item_concerns(const struct timeline_item *item, uint32_t agent)
{
    const struct entry *entry = &item->shaped->entry;

    switch (entry->event) {
    case EVENT_TOPOLOGY:
    case EVENT_RESPONSE:
        return false;
    case EVENT_DELIVERY:
    case EVENT_REFUSAL:
        return entry->sender == agent || entry->receiver == agent;
    case EVENT_DECISION:
    case EVENT_FALLBACK:
        return !item->has_change || touches(&item->removed, agent) || touches(&item->added, agent);
    default:
        return entry->agent == agent;
    }
}

size_t timeline_item_codes(const struct timeline_item *item, const char *codes[ITEM_MOST_CODES])
{
    const struct entry *entry = &item->shaped->entry;
    size_t count = 0;

    codes[count++] = event_names[entry->event];
    if (entry->event == EVENT_DELIVERY && !entry->edge_in_force) {
        codes[count++] = "edge_absent";
    } else if (entry->event == EVENT_REFUSAL) {
        codes[count++] = reason_code_names[entry->reason_code];
    } else if (entry->event == EVENT_TOOL_CALL && entry->refused) {
        codes[count++] = "tool_refused";
        codes[count++] = entry->refusal_reason;
    } else if (entry->event == EVENT_RETRIEVAL && !entry->admitted) {
        codes[count++] = "retrieval_refused";
    } else if (entry->event == EVENT_DECISION) {
        codes[count++] = response_function_names[entry->response_function];
        codes[count++] = basis_names[entry->basis];
    } else if (entry->event == EVENT_FALLBACK) {
        codes[count++] = posture_names[entry->posture];
    } else if (entry->event == EVENT_ASSESSMENT) {
        codes[count++] = witness_names[entry->witness];
        codes[count++] = availability_names[entry->availability];
    } else if (entry->event == EVENT_RESPONSE) {
        codes[count++] = response_decision_names[entry->decision];
    }
    return count;
}

const struct buf *timeline_item_sentence(struct timeline_item *item)
{
    if (item->sentence.len == 0)
        sentence_write((struct prose){&item->sentence, .plain = true}, &item->shaped->entry,
                       item->agents, item->has_change ? &item->before : NULL);
    return &item->sentence;
}

void timeline_item_emit(struct timeline_item *item, struct buf *out)
{
    const char *codes[ITEM_MOST_CODES];
    const size_t count = timeline_item_codes(item, codes);

    emit_string(out, "kind", timeline_filter_names[kind_of(&item->shaped->entry)]);
    emit_string(out, "sentence", buf_text(timeline_item_sentence(item)));
    emit_open(out, "codes", '[');
    for (size_t i = 0; i < count; i++)
        emit_string(out, NULL, codes[i]);
    emit_close(out, ']');
    emit_raw(out, "entry", item->shaped->canonical, item->shaped->canonical_len);
    out->failed |= item->sentence.failed;
}
