#include "proxy/console/summary.h"

#include "proxy/console/sentence.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    TOOL_PAIRS_MOST = 20000, /* The calls of any further pair count only in the totals. */
    ENCODED_CHAR_MOST = 12,  /* The length of one character, percent-encoded. */
};

struct traffic {
    struct edge edge;
    int64_t messages;
};

struct tool_place {
    struct digest pair;
    size_t place;
};

static struct tool_row *tool_rows(struct summary *summary)
{
    return (struct tool_row *)summary->tools.data;
}

static void forget_pass(struct summary *summary)
{
    for (size_t i = 0; i < summary->tools.len / sizeof(struct tool_row); i++)
        buf_free(&tool_rows(summary)[i].tool);
    for (size_t i = 0; i < REASONS_MOST; i++)
        buf_free(&summary->reasons[i]);
    buf_free(&summary->tools);
    rows_free(&summary->rows);
    graph_free(&summary->edges);
    hashmap_free(&summary->traffic);
    hashmap_free(&summary->tool_places);
    reach_free(summary->own_reach);
    free(summary->agents);
    summary->own_reach = NULL;
    summary->agents = NULL;
    summary->tally = (struct tally){0};
    summary->awaits_reason = GROUP_ACT;
}

static bool begin(void *context, const struct header *header)
{
    struct summary *summary = context;

    forget_pass(summary);
    summary->traffic =
        (struct hashmap){.key_size = sizeof(struct edge), .item_size = sizeof(struct traffic)};
    summary->tool_places =
        (struct hashmap){.key_size = sizeof(struct digest), .item_size = sizeof(struct tool_place)};
    if (summary->follows_default && summary->followed < header->agents.count &&
        (summary->own_reach = reach_new(header, summary->followed, 0)) == NULL)
        return false;
    summary->agents = calloc(header->agents.count, sizeof *summary->agents);
    return summary->agents != NULL && default_subject_begin(&summary->subject, header);
}

const struct reach *summary_reach(const struct summary *summary)
{
    return summary->own_reach != NULL ? summary->own_reach : summary->verdict->reach;
}

int64_t summary_messages(const struct summary *summary, struct edge edge)
{
    const struct traffic *traffic = hashmap_find(&summary->traffic, &edge);

    return traffic != NULL ? traffic->messages : 0;
}

static bool note_edge(struct summary *summary, struct edge edge, int64_t messages)
{
    if (hashmap_find(&summary->traffic, &edge) == NULL)
        graph_add(&summary->edges, edge);
    if (summary->edges.failed || !hashmap_reserve(&summary->traffic, 1))
        return false;
    hashmap_put(&summary->traffic,
                &(struct traffic){edge, summary_messages(summary, edge) + messages});
    return true;
}

static bool note_message(struct summary *summary, const struct entry *entry)
{
    summary->tally.work.messages++;
    summary->tally.breaches += !entry->edge_in_force;
    summary->tally.received_in_isolation += summary->agents[entry->receiver].is_isolated;
    summary->agents[entry->sender].work.messages++;
    summary->agents[entry->receiver].received++;
    return note_edge(summary, (struct edge){entry->sender, entry->receiver}, 1);
}

static bool count_by_tool(struct summary *summary, const struct entry *entry, bool in_reach)
{
    struct tool_place fresh = {.place = summary->tool_places.count};
    const struct tool_place *known;
    struct tool_row *row;

    buf_clear(&summary->scratch);
    buf_printf(&summary->scratch, "%" PRIu32 " %s", entry->agent, entry->tool);
    fresh.pair = digest_of(buf_text(&summary->scratch), summary->scratch.len);
    if ((known = hashmap_find(&summary->tool_places, &fresh.pair)) == NULL) {
        if (fresh.place == TOOL_PAIRS_MOST)
            return true;
        buf_add(&summary->tools, &(struct tool_row){entry->agent, .first_seq = entry->seq},
                sizeof *row);
        if (summary->tools.failed || !hashmap_reserve(&summary->tool_places, 1))
            return false;
        hashmap_put(&summary->tool_places, known = &fresh);
        buf_add_text(&tool_rows(summary)[fresh.place].tool, entry->tool);
    }
    row = &tool_rows(summary)[known->place];
    row->last_seq = entry->seq;
    row->count++;
    row->in_reach += in_reach;
    return !row->tool.failed && !summary->scratch.failed;
}

static bool note_tool_call(struct summary *summary, const struct entry *entry)
{
    const struct header *header = summary->history.header;
    const struct reach *reach = summary_reach(summary);
    const bool in_reach = reach != NULL && entry->seq >= summary->from_seq &&
                          reach_has(reach, header->agents.items[entry->agent]);

    summary->tally.work.tool_calls++;
    summary->tally.calls_in_reach += in_reach;
    summary->agents[entry->agent].work.tool_calls++;
    return count_by_tool(summary, entry, in_reach);
}

static void note_stopped(struct summary *summary, const struct entry *entry)
{
    const bool is_message = entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL;
    struct agent_tally *agent = &summary->agents[is_message ? entry->sender : entry->agent];
    struct tally *tally = &summary->tally;

    if (is_message)
        tally->stopped.messages++;
    else if (entry->event == EVENT_TOOL_CALL)
        tally->stopped.tool_calls++;
    else
        tally->other_stopped++;
    tally->stopped_in_isolation += agent->is_isolated;
    agent->stopped++;
}

static void note_isolation(struct summary *summary, uint32_t index, const struct entry *entry)
{
    struct agent_tally *agent = &summary->agents[index];
    struct tally *tally = &summary->tally;

    agent->is_isolated = true;
    if (agent->isolations++ > 0)
        return;
    agent->by_fallback = entry->event == EVENT_FALLBACK;
    agent->isolated = (struct moment){entry->seq, entry->at};
    agent->before = agent->work;
    if (tally->isolated_count++ < LIST_MOST)
        tally->isolated[tally->isolated_count - 1] = index;
}

/* Takes an entry that changed the graph, and gives its group. */
static enum row_group note_change(struct summary *summary, const struct entry *entry)
{
    const struct graph *before = &summary->history.graph;
    enum row_group group = entry->event == EVENT_TOPOLOGY ? GROUP_ISOLATION : GROUP_CHANGE;

    for (size_t i = 0; i < before->count; i++) {
        const uint32_t sender = before->edges[i].from;

        if (!summary->agents[sender].is_isolated && graph_isolates(&entry->edges, sender)) {
            note_isolation(summary, sender, entry);
            group = GROUP_ISOLATION;
        }
    }
    summary->tally.cuts +=
        group == GROUP_CHANGE && entry->event == EVENT_DECISION && entry->removed.count > 0;
    for (size_t i = 0; i < entry->edges.count; i++) {
        struct agent_tally *sender = &summary->agents[entry->edges.edges[i].from];

        if (sender->is_isolated) {
            sender->is_isolated = false;
            sender->let_back = (struct moment){entry->seq, entry->at};
            group = GROUP_ISOLATION;
        }
    }
    return group;
}

/* The group of an entry that left the graph as it was, or GROUP_COUNT for ordinary work. */
static enum row_group group_of(const struct summary *summary, const struct entry *entry)
{
    const enum timeline_kind kind = timeline_kind_of(entry);

    switch (entry->event) {
    case EVENT_TOPOLOGY:
    case EVENT_FALLBACK:
        return GROUP_CHANGE;
    case EVENT_RESPONSE:
        return summary->awaits_reason;
    case EVENT_RESTART:
    case EVENT_RESTORATION:
        return GROUP_ACT;
    case EVENT_DECISION:
    case EVENT_ASSESSMENT:
        return GROUP_WATCH;
    case EVENT_WRITE:
    case EVENT_STORE_READ:
        return entry->refused ? GROUP_STOPPED : GROUP_COUNT;
    default:
        if (kind == TIMELINE_STOPPED)
            return GROUP_STOPPED;
        return kind == TIMELINE_BREACH ? GROUP_BREACH : GROUP_COUNT;
    }
}

static bool add_row(struct summary *summary, const struct entry *entry, enum row_group group)
{
    struct buf *sentence = &summary->scratch;

    buf_clear(sentence);
    sentence_write((struct prose){sentence, false}, entry, &summary->history.header->agents,
                   &summary->history.graph);
    if (entry->event == EVENT_RESPONSE &&
        strlen(entry->reason) + ENCODED_CHAR_MOST > ENTRY_TEXT_MAX)
        markup(sentence,
               " <span class=muted>The record may have only the start of this reason.</span>");
    if (entry->event == EVENT_RESPONSE && group != GROUP_ACT &&
        summary->tally.reason_count++ < REASONS_MOST) {
        struct buf *reason = &summary->reasons[summary->tally.reason_count - 1];

        markup(reason, "At entry $e, ", entry->seq);
        buf_add(reason, sentence->data, sentence->len);
        sentence->failed |= reason->failed;
    }
    return rows_add(&summary->rows, group, (struct moment){entry->seq, entry->at}, sentence);
}

/* This observer runs before the history's, whose graph is therefore still the one before the entry.
 */
static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct entry *entry = &shaped->entry;
    const bool changes = walk_graph_seq(walk) == entry->seq;
    struct summary *summary = context;
    struct tally *tally = &summary->tally;
    const enum row_group group = changes ? note_change(summary, entry) : group_of(summary, entry);
    bool ok = (summary->own_reach == NULL || reach_feed(summary->own_reach, entry)) &&
              default_subject_feed(&summary->subject, entry, &summary->history.graph);

    if (entry->seq == 0)
        tally->first_at = entry->at;
    if (entry->seq == 0 && summary_reach(summary) != NULL)
        summary->from_seq = reach_receipt(summary_reach(summary), &shaped->digest, 1).from_seq;
    if (entry->event == EVENT_FALLBACK)
        tally->has_fallback[entry->posture] = true;
    if (group == GROUP_STOPPED)
        note_stopped(summary, entry);
    else if (entry->event == EVENT_TOOL_CALL)
        ok = ok && note_tool_call(summary, entry);
    else if (entry->event == EVENT_DELIVERY)
        ok = ok && note_message(summary, entry);
    for (size_t i = 0; changes && i < entry->edges.count; i++)
        ok = ok && note_edge(summary, entry->edges.edges[i], 0);
    summary->awaits_reason = changes && entry->seq > 0 ? group : GROUP_ACT;
    tally->routine += group == GROUP_COUNT;
    return ok && (group == GROUP_COUNT || add_row(summary, entry, group));
}

const struct record_observer *summary_observer(struct summary *summary)
{
    summary->observers[0] = (struct record_observer){begin, take, summary, &summary->observers[1]};
    summary->observers[1] = history_observer(&summary->history, &summary->observers[2]);
    summary->observers[2] = tool_users_observer(&summary->users, NULL);
    return summary->observers;
}

void summary_follow_default(struct summary *summary)
{
    summary->followed = default_subject_of(&summary->subject);
    summary->follows_default = true;
}

static int compare_tools(const void *left, const void *right)
{
    const struct tool_row *a = left, *b = right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->first_seq > b->first_seq) - (a->first_seq < b->first_seq);
}

void summary_sort_tools(struct summary *summary)
{
    if (summary->tools.len > 0)
        qsort(summary->tools.data, summary->tools.len / sizeof(struct tool_row),
              sizeof(struct tool_row), compare_tools);
}

void summary_free(struct summary *summary)
{
    forget_pass(summary);
    default_subject_free(&summary->subject);
    history_free(&summary->history);
    tool_users_free(&summary->users);
    buf_free(&summary->scratch);
}
