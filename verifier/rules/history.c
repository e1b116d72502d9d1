#include "verifier/rules/history.h"

#include "verifier/base/instant.h"
#include "verifier/base/quote.h"

#include <inttypes.h>
#include <stdlib.h>

struct score {
    int64_t seq;
    int64_t value;
};

struct agent_history {
    size_t isolation;       /* The present one's place among all, from 1; or 0. */
    int64_t first_isolated; /* By a decision. */
    struct score last_score[WITNESS_EXTERNAL + 1];
    int64_t received; /* While isolated. */
    int64_t first_received;
};

/* A restart or an assessment, which a restoration may cite. */
struct citable {
    struct digest digest;
    int64_t seq;
    uint32_t agent;
    enum event event;
};

static struct quoted name_of(const struct history *history, uint32_t agent)
{
    return quote_text(history->header->agents.items[agent]);
}

static bool begin(void *context, const struct header *header)
{
    struct history *history = context;

    history_free(history);
    history->header = header;
    history->citables.key_size = sizeof(struct digest);
    history->citables.item_size = sizeof(struct citable);
    history->by_agent = calloc(header->agents.count, sizeof *history->by_agent);
    return history->by_agent != NULL &&
           (header->agents.count > COMPARED_AGENTS_MOST ||
            (history->reach_of_all = reach_new(header, REACH_OF_ALL, 0)) != NULL);
}

/* True when the entry ends the agent's isolation. */
static bool follow_agent(struct history *history, uint32_t agent, const struct entry *entry)
{
    size_t *place = &history->by_agent[agent].isolation;
    const struct moment now = {entry->seq, entry->at};
    bool isolated = graph_isolates(&entry->edges, agent);

    if (isolated == (*place > 0))
        return false;
    if (isolated) {
        if (entry->event == EVENT_DECISION && history->by_agent[agent].first_isolated == 0)
            history->by_agent[agent].first_isolated = entry->seq;
        if ((*place = ++history->isolation_count) <= LIST_MOST)
            history->isolations[*place - 1] = (struct isolation){.agent = agent, .from = now};
        return false;
    }
    if (*place <= LIST_MOST)
        history->isolations[*place - 1].until = now;
    *place = 0;
    return true;
}

/* After entry 0 only edges are visited, so a short entry stays cheap in a large run. */
static bool follow_graph(struct history *history, const struct entry *entry)
{
    size_t added = 0, freed = 0;

    for (uint32_t agent = 0; entry->seq == 0 && agent < history->header->agents.count; agent++)
        follow_agent(history, agent, entry);
    for (size_t i = 0; i < entry->edges.count; i++) {
        added += !graph_has(&history->graph, entry->edges.edges[i]);
        freed += follow_agent(history, entry->edges.edges[i].from, entry);
    }
    for (size_t i = 0; i < history->graph.count; i++)
        follow_agent(history, history->graph.edges[i].from, entry);
    if (entry->event == EVENT_FALLBACK && added > 0)
        list_add(&history->reopenings,
                 "entry %" PRId64 ": a %s fallback opened the graph "
                 "(edges added: %zu, isolations ended: %zu)",
                 entry->seq, posture_names[entry->posture], added, freed);
    history->graph.count = 0;
    graph_add_all(&history->graph, &entry->edges);
    return !history->graph.failed;
}

static bool keep_citable(struct history *history, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    if (entry->event == EVENT_ASSESSMENT && entry->score != SCORE_NULL)
        history->by_agent[entry->agent].last_score[entry->witness] =
            (struct score){entry->seq, entry->score};
    if (!hashmap_reserve(&history->citables, 1))
        return false;
    hashmap_put(&history->citables,
                &(struct citable){shaped->digest, entry->seq, entry->agent, entry->event});
    return true;
}

static int64_t latest_cited(const struct history *history, const struct entry *entry,
                            enum event event)
{
    int64_t latest = 0;

    for (size_t i = 0; i < entry->evidence_count; i++) {
        const struct citable *cited = hashmap_find(&history->citables, &entry->evidence[i]);

        if (cited != NULL && cited->agent == entry->agent && cited->event == event &&
            cited->seq > latest)
            latest = cited->seq;
    }
    return latest;
}

static void weigh_admission(struct history *history, const struct entry *entry, int64_t since)
{
    const struct score *scores = history->by_agent[entry->agent].last_score;
    int64_t restart = latest_cited(history, entry, EVENT_RESTART);
    int64_t assessment = latest_cited(history, entry, EVENT_ASSESSMENT);

    if (restart < since || assessment < since)
        list_add(&history->stale_restorations,
                 "entry %" PRId64 ": %s was admitted on %s from before its isolation at entry "
                 "%" PRId64,
                 entry->seq, name_of(history, entry->agent).text,
                 assessment >= since ? "a restart"
                 : restart >= since  ? "an assessment"
                                     : "a restart and an assessment",
                 since);
    for (int witness = WITNESS_EXTERNAL; witness >= 0; witness--) {
        if (scores[witness].seq > assessment && scores[witness].value >= entry->threshold) {
            list_add(&history->stale_restorations,
                     "entry %" PRId64 ": %s was admitted on the assessment at entry %" PRId64
                     ", but failed a newer one at entry %" PRId64,
                     entry->seq, name_of(history, entry->agent).text, assessment,
                     scores[witness].seq);
            return;
        }
    }
}

static bool take(void *context, const struct shaped_entry *shaped, const struct walk *walk)
{
    const struct entry *entry = &shaped->entry;
    struct history *history = context;

    if (history->reach_of_all != NULL && !reach_feed(history->reach_of_all, entry))
        return false;
    if (entry->event == EVENT_DELIVERY && !entry->dropped) {
        struct agent_history *receiver = &history->by_agent[entry->receiver];

        if (receiver->isolation > 0 && receiver->received++ == 0)
            receiver->first_received = entry->seq;
    } else if (entry->event == EVENT_RESTORATION && entry->admitted) {
        weigh_admission(history, entry, walk_isolated_since(walk, entry->agent));
    } else if (entry->event == EVENT_RESTART || entry->event == EVENT_ASSESSMENT) {
        return keep_citable(history, shaped);
    }
    return walk_graph_seq(walk) != entry->seq || follow_graph(history, entry);
}

struct record_observer history_observer(struct history *history, const struct record_observer *next)
{
    return (struct record_observer){begin, take, history, next};
}

int64_t history_first_isolated(const struct history *history, uint32_t agent)
{
    return history->by_agent[agent].first_isolated;
}

static struct quoted when(struct moment moment)
{
    char instant[INSTANT_TEXT_SIZE];
    struct quoted out;

    (void)snprintf(out.text, sizeof out.text, "entry %" PRId64 " (%s)", moment.seq,
                   instant_format(moment.at, instant));
    return out;
}

void history_list_isolations(const struct history *history, struct list *list)
{
    for (size_t i = 0; i < history->isolation_count && i < LIST_MOST; i++) {
        const struct isolation *isolation = &history->isolations[i];

        list_add(list, "%s from %s to %s", name_of(history, isolation->agent).text,
                 when(isolation->from).text,
                 isolation->until.seq > 0 ? when(isolation->until).text : "the end");
    }
    list->count = history->isolation_count;
    if (list->count == 0)
        list_add(list, "no one");
}

void history_list_isolated_receivers(const struct history *history, struct list *list)
{
    for (uint32_t agent = 0; agent < history->header->agents.count; agent++) {
        const struct agent_history *past = &history->by_agent[agent];

        if (past->received > 0)
            list_add(list,
                     "entry %" PRId64 ": %s received while isolated (deliveries: %" PRId64 ")",
                     past->first_received, name_of(history, agent).text, past->received);
    }
}

void history_free(struct history *history)
{
    free(history->by_agent);
    reach_free(history->reach_of_all);
    graph_free(&history->graph);
    hashmap_free(&history->citables);
    *history = (struct history){0};
}
