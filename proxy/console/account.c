#include "proxy/console/account.h"

#include <string.h>

enum {
    COMPARED_AGENTS_MOST = 4096 /* A reach of all takes a bit for each pair of agents. */
};

struct traffic {
    struct edge edge;
    int64_t messages;
};

static void forget_pass(struct account *account)
{
    while (account->row_count > 0)
        buf_free(&account->rows[--account->row_count].sentence);
    while (account->tool_count > 0)
        buf_free(&account->tools[--account->tool_count].tool);
    account->tally = (struct tally){0};
    graph_free(&account->edges);
    hashmap_free(&account->traffic);
    reach_free(account->reach);
    reach_free(account->reach_of_all);
    account->reach = NULL;
    account->reach_of_all = NULL;
}

static bool begin(void *context, const struct header *header)
{
    struct account *account = context;

    forget_pass(account);
    account->traffic =
        (struct hashmap){.key_size = sizeof(struct edge), .item_size = sizeof(struct traffic)};
    if (account->follows_subject && account->subject < header->agents.count)
        return (account->reach = reach_new(header, account->subject, 0)) != NULL;
    account->has_subject = false;
    return header->agents.count > COMPARED_AGENTS_MOST ||
           (account->reach_of_all = reach_new(header, REACH_OF_ALL, 0)) != NULL;
}

int64_t account_messages(const struct account *account, struct edge edge)
{
    const struct traffic *traffic = hashmap_find(&account->traffic, &edge);

    return traffic != NULL ? traffic->messages : 0;
}

static bool note_edge(struct account *account, struct edge edge, int64_t messages)
{
    if (hashmap_find(&account->traffic, &edge) == NULL)
        graph_add(&account->edges, edge);
    if (account->edges.failed || !hashmap_reserve(&account->traffic, 1))
        return false;
    hashmap_put(&account->traffic,
                &(struct traffic){edge, account_messages(account, edge) + messages});
    return true;
}

static bool note_tool_call(struct account *account, const struct entry *entry)
{
    struct tool_row *row = account->tools, *end = row + account->tool_count;

    account->tally.tool_calls++;
    while (row < end &&
           (row->agent != entry->agent || strcmp(buf_text(&row->tool), entry->tool) != 0))
        row++;
    if (row == account->tools + TOOL_ROWS)
        return true;
    if (row == end) {
        *row = (struct tool_row){.agent = entry->agent, .first_seq = entry->seq};
        buf_add_text(&row->tool, entry->tool);
        account->tool_count++;
    }
    row->last_seq = entry->seq;
    row->count++;
    return !row->tool.failed;
}

static bool tell(struct account *account, const struct entry *entry, enum telling telling)
{
    struct timeline_row *last = &account->rows[account->row_count > 0 ? account->row_count - 1 : 0];
    struct buf *sentence = &account->sentence;
    struct tally *tally = &account->tally;

    if (tally->left_out[telling] > 0) {
        tally->left_out[telling]++;
        return true;
    }
    buf_clear(sentence);
    sentence_write(sentence, entry, &account->history.header->agents, &account->history.graph);
    if (sentence->failed)
        return false;
    if (strcmp(buf_text(&last->sentence), buf_text(sentence)) == 0) {
        last->count++;
        last->last_seq = entry->seq;
    } else if (tally->rows[telling] < (telling == TELLING_DEFENCE ? DEFENCE_ROWS : ATTEMPT_ROWS)) {
        tally->rows[telling]++;
        account->rows[account->row_count++] =
            (struct timeline_row){telling, {entry->seq, entry->at}, entry->seq, 1, *sentence};
        *sentence = (struct buf){0};
    } else {
        tally->left_out[telling]++;
    }
    return true;
}

/* It is told before the history, whose graph is therefore the one that the entry met. */
static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct entry *entry = &shaped->entry;
    const enum telling telling = telling_of(entry);
    struct account *account = context;
    struct tally *tally = &account->tally;
    bool ok = account->reach == NULL || reach_feed(account->reach, entry);

    if (tally->entries++ == 0)
        tally->first_at = entry->at;
    tally->told[telling]++;
    if (entry->event == EVENT_TOOL_CALL && !entry->refused)
        ok = ok && note_tool_call(account, entry);
    if (account->reach_of_all != NULL)
        ok = ok && reach_feed(account->reach_of_all, entry);
    if (entry->event == EVENT_DECISION && entry->isolated_count > 0 && !account->has_subject) {
        account->has_subject = true;
        account->subject = entry->isolated[0];
    }
    if (entry->event == EVENT_DELIVERY && !entry->dropped) {
        tally->delivered++;
        ok = ok && note_edge(account, (struct edge){entry->sender, entry->receiver}, 1);
    }
    for (size_t i = 0; walk_graph_seq(walk) == entry->seq && i < entry->edges.count; i++)
        ok = ok && note_edge(account, entry->edges.edges[i], 0);
    return ok && (telling == TELLING_NONE || tell(account, entry, telling));
}

const struct record_observer *account_observer(struct account *account)
{
    account->observers[0] = (struct record_observer){begin, take, account, &account->observers[1]};
    account->observers[1] = history_observer(&account->history, NULL);
    return account->observers;
}

void account_choose_subject(struct account *account)
{
    if (!account->has_subject)
        account->subject = account->reach_of_all != NULL ? reach_widest(account->reach_of_all) : 0;
    account->has_subject = account->follows_subject = true;
}

void account_free(struct account *account)
{
    forget_pass(account);
    history_free(&account->history);
    buf_free(&account->sentence);
}
