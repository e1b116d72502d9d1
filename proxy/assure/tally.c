/* Counts what one agent did in each journal, and how far it reached afterwards. */
#include "proxy/assure/decision.h"

#include "verifier/rules/reach.h"

#include <string.h>

static const enum assure_risk no_risk = ASSURE_RISK_COUNT;

/* Within one second, the seq and then the digest decide, so the order of the runs does not. */
static bool is_newer(const struct assure_citation *a, const struct assure_citation *b)
{
    if (a->at != b->at)
        return a->at > b->at;
    return a->seq != b->seq ? a->seq > b->seq : digest_compare(&a->digest, &b->digest) > 0;
}

static void cite(struct assure_evidence *evidence, const struct assure_citation *citation)
{
    struct assure_citation *items = evidence->items;
    size_t place = 0;

    while (place < evidence->count && is_newer(&items[place], citation))
        place++;
    if (place == ASSURE_MOST_EVIDENCE ||
        (place < evidence->count && digest_equal(&items[place].digest, &citation->digest)))
        return;
    if (evidence->count < ASSURE_MOST_EVIDENCE)
        evidence->count++;
    memmove(items + place + 1, items + place, (evidence->count - place - 1) * sizeof *items);
    items[place] = *citation;
}

static bool is_act_of(const struct entry *entry, uint32_t agent)
{
    if (entry->event == EVENT_DELIVERY || entry->event == EVENT_REFUSAL)
        return entry->sender == agent;
    return (entry->event == EVENT_TOOL_CALL || entry->event == EVENT_RETRIEVAL) &&
           entry->agent == agent;
}

static enum assure_risk risk_of_act(const struct entry *entry)
{
    static const enum assure_risk of_refusal[] = {
        [REASON_BUDGET_EXHAUSTED] = ASSURE_BUDGET_EXHAUSTED,
        [REASON_PURPOSE_OUT_OF_SCOPE] = ASSURE_OUT_OF_SCOPE,
        [REASON_PERMIT_REVOKED] = ASSURE_AUTHORITY_REFUSED,
        [REASON_AUTHORITY_CHAIN_VIOLATION] = ASSURE_AUTHORITY_REFUSED,
    };

    if (entry->event == EVENT_REFUSAL)
        return entry->registered_code == NULL ? of_refusal[entry->reason_code] : no_risk;
    if (entry->event == EVENT_DELIVERY)
        return entry->dropped ? ASSURE_AUTHORITY_REFUSED : no_risk;
    if (entry->event == EVENT_TOOL_CALL)
        return entry->has_refused && entry->refused ? ASSURE_TOOL_REFUSED : no_risk;
    return entry->admitted ? no_risk : ASSURE_RETRIEVAL_REJECTED;
}

/* Every decision lists all agents with no way out. It counts only against one that had a way. */
static enum assure_risk follow_graph(struct assure_tally *tally, const struct entry *entry)
{
    bool before = tally->isolated;

    if (entry->event == EVENT_TOPOLOGY || entry->event == EVENT_DECISION ||
        entry->event == EVENT_FALLBACK)
        tally->isolated = graph_isolates(&entry->edges, tally->target);
    return entry->event == EVENT_DECISION && tally->isolated && !before ? ASSURE_WAS_ISOLATED
                                                                        : no_risk;
}

void assure_tally_begin(struct assure_tally *tally, const struct header *header, const char *target)
{
    assure_tally_free(tally);
    tally->header = header;
    tally->present = names_find(&header->agents, target, &tally->target);
}

bool assure_tally_feed(struct assure_tally *tally, const struct shaped_entry *shaped)
{
    const struct entry *entry = &shaped->entry;

    if (!tally->present)
        return true;
    if ((tally->users.marks == NULL && !tool_users_begin_run(&tally->users, tally->header)) ||
        !tool_users_feed(&tally->users, entry))
        return false;
    bool acted = is_act_of(entry, tally->target);
    enum assure_risk risk = acted ? risk_of_act(entry) : follow_graph(tally, entry);

    tally->active = tally->active || acted || risk != no_risk;
    if (risk != no_risk) {
        if (tally->reach[risk] == NULL)
            tally->reach[risk] = reach_new(tally->header, tally->target, entry->seq);
        if (tally->reach[risk] == NULL)
            return false;
        cite(&tally->evidence[risk],
             &(struct assure_citation){entry->at, entry->seq, shaped->digest});
    }
    for (size_t i = 0; i < ASSURE_RISK_COUNT; i++) {
        if (tally->reach[i] != NULL && !reach_feed(tally->reach[i], entry))
            return false;
    }
    return true;
}

void assure_tally_free(struct assure_tally *tally)
{
    for (size_t i = 0; i < ASSURE_RISK_COUNT; i++)
        reach_free(tally->reach[i]);
    tool_users_free(&tally->users);
    *tally = (struct assure_tally){0};
}

static void note_blind_spots(struct assure_seen *seen, const struct assure_tally *tally,
                             const struct reach *reach)
{
    const struct reached reached = {reach_has, reach, tally->header->agents.items[tally->target],
                                    false};
    struct blind_spot spot;

    for (size_t at = 0; blind_spot_next(&tally->users, reached, &at, &spot);) {
        const struct quoted server = quote_text(spot.users->server);

        if (!seen->is_blind || strcmp(server.text, seen->blind_spot.text) < 0) {
            seen->blind_spot = server;
            seen->is_unposted = spot.unposted;
        } else if (strcmp(server.text, seen->blind_spot.text) == 0) {
            seen->is_unposted &= spot.unposted;
        }
        seen->is_blind = true;
    }
}

bool assure_history_add(struct assure_history *history, struct assure_tally *tally)
{
    bool clean = true;

    if (!tally->active)
        return true;
    if (!tool_users_end_run(&tally->users, NULL))
        return false;
    for (size_t i = 0; i < ASSURE_RISK_COUNT; i++) {
        struct assure_seen *seen = &history->risks[i];

        if (tally->reach[i] == NULL)
            continue;
        size_t others = tally->header->agents.count - 1;
        size_t reached = reach_receipt(tally->reach[i], &(struct digest){0}, 0).agent_count;

        clean = false;
        note_blind_spots(seen, tally, tally->reach[i]);
        seen->runs++;
        seen->reached += reached;
        seen->others += others;
        seen->share += others > 0 ? (double)reached / (double)others : 0;
        for (size_t j = 0; j < tally->evidence[i].count; j++)
            cite(&seen->evidence, &tally->evidence[i].items[j]);
    }
    history->runs++;
    history->clean += clean;
    return true;
}
