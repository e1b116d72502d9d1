#include "proxy/console/figures.h"

#include "proxy/console/sentence.h"
#include "proxy/run/acts.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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

static struct tool_row *tool_rows(struct figures *figures)
{
    return (struct tool_row *)figures->tools.data;
}

static void forget_pass(struct figures *figures)
{
    for (size_t i = 0; i < figures->tools.len / sizeof(struct tool_row); i++)
        buf_free(&tool_rows(figures)[i].tool);
    for (size_t i = 0; i < REASONS_MOST; i++)
        buf_free(&figures->reasons[i]);
    buf_free(&figures->tools);
    rows_free(&figures->rows);
    graph_free(&figures->edges);
    hashmap_free(&figures->traffic);
    hashmap_free(&figures->tool_places);
    reach_free(figures->own_reach);
    free(figures->agents);
    figures->own_reach = NULL;
    figures->agents = NULL;
    figures->tally = (struct tally){0};
    figures->awaits_reason = GROUP_ACT;
}

static bool begin(void *context, const struct header *header)
{
    struct figures *figures = context;

    forget_pass(figures);
    figures->traffic =
        (struct hashmap){.key_size = sizeof(struct edge), .item_size = sizeof(struct traffic)};
    figures->tool_places =
        (struct hashmap){.key_size = sizeof(struct digest), .item_size = sizeof(struct tool_place)};
    if (figures->follows_default && figures->followed < header->agents.count &&
        (figures->own_reach = reach_new(header, figures->followed, 0)) == NULL)
        return false;
    figures->agents = calloc(header->agents.count, sizeof *figures->agents);
    return figures->agents != NULL && default_subject_begin(&figures->subject, header);
}

const struct reach *figures_reach(const struct figures *figures)
{
    return figures->own_reach != NULL ? figures->own_reach : figures->verdict->reach;
}

int64_t figures_messages(const struct figures *figures, struct edge edge)
{
    const struct traffic *traffic = hashmap_find(&figures->traffic, &edge);

    return traffic != NULL ? traffic->messages : 0;
}

static bool note_edge(struct figures *figures, struct edge edge, int64_t messages)
{
    if (hashmap_find(&figures->traffic, &edge) == NULL)
        graph_add(&figures->edges, edge);
    if (figures->edges.failed || !hashmap_reserve(&figures->traffic, 1))
        return false;
    hashmap_put(&figures->traffic,
                &(struct traffic){edge, figures_messages(figures, edge) + messages});
    return true;
}

static bool note_message(struct figures *figures, const struct entry *entry)
{
    figures->tally.work.messages++;
    figures->tally.breaches += !entry->edge_in_force;
    figures->tally.received_in_isolation += figures->agents[entry->receiver].is_isolated;
    figures->agents[entry->sender].work.messages++;
    figures->agents[entry->receiver].received++;
    return note_edge(figures, (struct edge){entry->sender, entry->receiver}, 1);
}

static bool count_by_tool(struct figures *figures, const struct entry *entry, bool in_reach)
{
    struct tool_place fresh = {.place = figures->tool_places.count};
    const struct tool_place *known;
    struct tool_row *row;

    buf_clear(&figures->scratch);
    buf_printf(&figures->scratch, "%" PRIu32 " %s", entry->agent, entry->tool);
    fresh.pair = digest_of(buf_text(&figures->scratch), figures->scratch.len);
    if ((known = hashmap_find(&figures->tool_places, &fresh.pair)) == NULL) {
        if (fresh.place == TOOL_PAIRS_MOST)
            return true;
        buf_add(&figures->tools, &(struct tool_row){entry->agent, .first_seq = entry->seq},
                sizeof *row);
        if (figures->tools.failed || !hashmap_reserve(&figures->tool_places, 1))
            return false;
        hashmap_put(&figures->tool_places, known = &fresh);
        buf_add_text(&tool_rows(figures)[fresh.place].tool, entry->tool);
    }
    row = &tool_rows(figures)[known->place];
    row->last_seq = entry->seq;
    row->count++;
    row->in_reach += in_reach;
    return !row->tool.failed && !figures->scratch.failed;
}

static bool note_tool_call(struct figures *figures, const struct entry *entry)
{
    const struct header *header = figures->history.header;
    const struct reach *reach = figures_reach(figures);
    const bool in_reach = reach != NULL && entry->seq >= figures->from_seq &&
                          reach_has(reach, header->agents.items[entry->agent]);

    figures->tally.work.tool_calls++;
    figures->tally.calls_in_reach += in_reach;
    figures->agents[entry->agent].work.tool_calls++;
    return count_by_tool(figures, entry, in_reach);
}

static void note_stopped(struct figures *figures, const struct entry *entry)
{
    const bool is_message = entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL;
    struct agent_tally *agent = &figures->agents[is_message ? entry->sender : entry->agent];
    struct tally *tally = &figures->tally;

    if (is_message)
        tally->stopped.messages++;
    else if (entry->event == EVENT_TOOL_CALL)
        tally->stopped.tool_calls++;
    else
        tally->other_stopped++;
    tally->stopped_in_isolation += agent->is_isolated;
    agent->stopped++;
}

static void note_isolation(struct figures *figures, uint32_t index, const struct entry *entry)
{
    struct agent_tally *agent = &figures->agents[index];
    struct tally *tally = &figures->tally;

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
static enum row_group note_change(struct figures *figures, const struct entry *entry)
{
    const struct graph *before = &figures->history.graph;
    enum row_group group = entry->event == EVENT_TOPOLOGY ? GROUP_ISOLATION : GROUP_CHANGE;

    for (size_t i = 0; i < before->count; i++) {
        const uint32_t sender = before->edges[i].from;

        if (!figures->agents[sender].is_isolated && graph_isolates(&entry->edges, sender)) {
            note_isolation(figures, sender, entry);
            group = GROUP_ISOLATION;
        }
    }
    figures->tally.cuts +=
        group == GROUP_CHANGE && entry->event == EVENT_DECISION && entry->removed.count > 0;
    for (size_t i = 0; i < entry->edges.count; i++) {
        struct agent_tally *sender = &figures->agents[entry->edges.edges[i].from];

        if (sender->is_isolated) {
            sender->is_isolated = false;
            sender->let_back = (struct moment){entry->seq, entry->at};
            group = GROUP_ISOLATION;
        }
    }
    return group;
}

/* The group of an entry that left the graph as it was, or GROUP_COUNT for ordinary work. */
static enum row_group group_of(const struct figures *figures, const struct entry *entry)
{
    const enum timeline_kind kind = timeline_kind_of(entry);

    switch (entry->event) {
    case EVENT_TOPOLOGY:
    case EVENT_FALLBACK:
        return GROUP_CHANGE;
    case EVENT_RESPONSE:
        return figures->awaits_reason;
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

static bool add_row(struct figures *figures, const struct entry *entry, enum row_group group)
{
    struct buf *sentence = &figures->scratch;

    buf_clear(sentence);
    sentence_write((struct prose){sentence, false}, entry, &figures->history.header->agents,
                   &figures->history.graph);
    if (entry->event == EVENT_RESPONSE &&
        strlen(entry->reason) + ENCODED_CHAR_MOST > ENTRY_TEXT_MAX)
        markup(sentence,
               " <span class=muted>The record may have only the start of this reason.</span>");
    if (entry->event == EVENT_RESPONSE && group != GROUP_ACT &&
        figures->tally.reason_count++ < REASONS_MOST) {
        struct buf *reason = &figures->reasons[figures->tally.reason_count - 1];

        markup(reason, "At entry $e, ", entry->seq);
        buf_add(reason, sentence->data, sentence->len);
        sentence->failed |= reason->failed;
    }
    return rows_add(&figures->rows, group, (struct moment){entry->seq, entry->at}, sentence);
}

/* This observer runs before the history's, whose graph is therefore still the one before the entry.
 */
static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct entry *entry = &shaped->entry;
    const bool changes = walk_graph_seq(walk) == entry->seq;
    struct figures *figures = context;
    struct tally *tally = &figures->tally;
    const enum row_group group = changes ? note_change(figures, entry) : group_of(figures, entry);
    bool ok = (figures->own_reach == NULL || reach_feed(figures->own_reach, entry)) &&
              default_subject_feed(&figures->subject, entry, &figures->history.graph);

    if (entry->seq == 0)
        tally->first_at = entry->at;
    if (entry->seq == 0 && figures_reach(figures) != NULL)
        figures->from_seq = reach_receipt(figures_reach(figures), &shaped->digest, 1).from_seq;
    if (entry->event == EVENT_FALLBACK)
        tally->has_fallback[entry->posture] = true;
    if (entry->event == EVENT_RESPONSE && strcasestr(entry->authority, VERIFIED_MARK) != NULL)
        tally->has_marked_name = true;
    if (group == GROUP_STOPPED)
        note_stopped(figures, entry);
    else if (entry->event == EVENT_TOOL_CALL)
        ok = ok && note_tool_call(figures, entry);
    else if (entry->event == EVENT_DELIVERY)
        ok = ok && note_message(figures, entry);
    for (size_t i = 0; changes && i < entry->edges.count; i++)
        ok = ok && note_edge(figures, entry->edges.edges[i], 0);
    figures->awaits_reason = changes && entry->seq > 0 ? group : GROUP_ACT;
    tally->routine += group == GROUP_COUNT;
    return ok && (group == GROUP_COUNT || add_row(figures, entry, group));
}

const struct record_observer *figures_observer(struct figures *figures)
{
    figures->observers[0] = (struct record_observer){begin, take, figures, &figures->observers[1]};
    figures->observers[1] = history_observer(&figures->history, &figures->observers[2]);
    figures->observers[2] = tool_users_observer(&figures->users, NULL);
    return figures->observers;
}

void figures_follow_default(struct figures *figures)
{
    figures->followed = default_subject_of(&figures->subject);
    figures->follows_default = true;
}

static int compare_tools(const void *left, const void *right)
{
    const struct tool_row *a = left, *b = right;

    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return (a->first_seq > b->first_seq) - (a->first_seq < b->first_seq);
}

void figures_sort_tools(struct figures *figures)
{
    if (figures->tools.len > 0)
        qsort(figures->tools.data, figures->tools.len / sizeof(struct tool_row),
              sizeof(struct tool_row), compare_tools);
}

void figures_free(struct figures *figures)
{
    forget_pass(figures);
    default_subject_free(&figures->subject);
    history_free(&figures->history);
    tool_users_free(&figures->users);
    buf_free(&figures->scratch);
}
