#include "proxy/console/summary.h"

#include <string.h>

enum {
    COMPARED_AGENTS_MOST = 4096 /* A reach of all takes a bit for each pair of agents. */
};

struct traffic {
    struct edge edge;
    int64_t messages;
};

static void forget_pass(struct summary *summary)
{
    while (summary->row_count > 0)
        buf_free(&summary->rows[--summary->row_count].sentence);
    while (summary->tool_count > 0)
        buf_free(&summary->tools[--summary->tool_count].tool);
    summary->tally = (struct tally){0};
    graph_free(&summary->edges);
    hashmap_free(&summary->traffic);
    reach_free(summary->reach);
    reach_free(summary->reach_of_all);
    summary->reach = NULL;
    summary->reach_of_all = NULL;
}

static bool begin(void *context, const struct header *header)
{
    struct summary *summary = context;

    forget_pass(summary);
    summary->traffic =
        (struct hashmap){.key_size = sizeof(struct edge), .item_size = sizeof(struct traffic)};
    if (summary->follows_subject && summary->subject < header->agents.count)
        return (summary->reach = reach_new(header, summary->subject, 0)) != NULL;
    summary->has_subject = false;
    return header->agents.count > COMPARED_AGENTS_MOST ||
           (summary->reach_of_all = reach_new(header, REACH_OF_ALL, 0)) != NULL;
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

static bool note_tool_call(struct summary *summary, const struct entry *entry)
{
    struct tool_row *row = summary->tools, *end = row + summary->tool_count;

    summary->tally.tool_calls++;
    while (row < end &&
           (row->agent != entry->agent || strcmp(buf_text(&row->tool), entry->tool) != 0))
        row++;
    if (row == summary->tools + TOOL_ROWS)
        return true;
    if (row == end) {
        *row = (struct tool_row){.agent = entry->agent, .first_seq = entry->seq};
        buf_add_text(&row->tool, entry->tool);
        summary->tool_count++;
    }
    row->last_seq = entry->seq;
    row->count++;
    return !row->tool.failed;
}

static bool add_row(struct summary *summary, const struct entry *entry, enum timeline_kind kind)
{
    struct timeline_row *last = &summary->rows[summary->row_count > 0 ? summary->row_count - 1 : 0];
    struct buf *sentence = &summary->sentence;
    struct tally *tally = &summary->tally;

    if (tally->left_out[kind] > 0) {
        tally->left_out[kind]++;
        return true;
    }
    buf_clear(sentence);
    sentence_write((struct prose){sentence, false}, entry, &summary->history.header->agents,
                   &summary->history.graph);
    if (sentence->failed)
        return false;
    if (strcmp(buf_text(&last->sentence), buf_text(sentence)) == 0) {
        last->count++;
        last->last_seq = entry->seq;
    } else if (tally->rows[kind] < (kind == TIMELINE_DEFENCE ? DEFENCE_ROWS : ATTEMPT_ROWS)) {
        tally->rows[kind]++;
        summary->rows[summary->row_count++] =
            (struct timeline_row){kind, {entry->seq, entry->at}, entry->seq, 1, *sentence};
        *sentence = (struct buf){0};
    } else {
        tally->left_out[kind]++;
    }
    return true;
}

/* This observer runs before the history's, whose graph is therefore still the one before the entry.
 */
static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct entry *entry = &shaped->entry;
    const enum timeline_kind kind = timeline_kind_of(entry);
    struct summary *summary = context;
    struct tally *tally = &summary->tally;
    bool ok = summary->reach == NULL || reach_feed(summary->reach, entry);

    if (tally->entries++ == 0)
        tally->first_at = entry->at;
    tally->of_kind[kind]++;
    if (entry->event == EVENT_TOOL_CALL && !entry->refused)
        ok = ok && note_tool_call(summary, entry);
    if (summary->reach_of_all != NULL)
        ok = ok && reach_feed(summary->reach_of_all, entry);
    if (entry->event == EVENT_DECISION && entry->isolated_count > 0 && !summary->has_subject) {
        summary->has_subject = true;
        summary->subject = entry->isolated[0];
    }
    if (entry->event == EVENT_DELIVERY && !entry->dropped) {
        tally->delivered++;
        ok = ok && note_edge(summary, (struct edge){entry->sender, entry->receiver}, 1);
    }
    for (size_t i = 0; walk_graph_seq(walk) == entry->seq && i < entry->edges.count; i++)
        ok = ok && note_edge(summary, entry->edges.edges[i], 0);
    return ok && (kind == TIMELINE_ROUTINE || add_row(summary, entry, kind));
}

const struct record_observer *summary_observer(struct summary *summary)
{
    summary->observers[0] = (struct record_observer){begin, take, summary, &summary->observers[1]};
    summary->observers[1] = history_observer(&summary->history, &summary->observers[2]);
    summary->observers[2] = tool_users_observer(&summary->users, NULL);
    return summary->observers;
}

void summary_choose_subject(struct summary *summary)
{
    if (!summary->has_subject)
        summary->subject = summary->reach_of_all != NULL ? reach_widest(summary->reach_of_all) : 0;
    summary->has_subject = summary->follows_subject = true;
}

void summary_free(struct summary *summary)
{
    forget_pass(summary);
    history_free(&summary->history);
    tool_users_free(&summary->users);
    buf_free(&summary->sentence);
}
