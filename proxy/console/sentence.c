#include "proxy/console/sentence.h"

#include "journal/scene.h"

#include <string.h>

enum {
    NAMES_MOST = 6,
    EDGES_MOST = 2,
};

static const char *const deciders[] = {
    [BASIS_DETECTOR_ONLINE_LABEL] = "A detector",    [BASIS_DETECTOR_NO_LABEL] = "A detector",
    [BASIS_RANDOM_RATE_MATCHED] = "A random choice", [BASIS_GROUND_TRUTH_ORACLE] = "A person",
    [BASIS_FIXED_SCHEDULE] = "A schedule",           [BASIS_EVIDENCE_GATE] = "An evidence gate",
};

static const char *const responses[] = {
    [RESPONSE_ACT] = "acted",
    [RESPONSE_CONTINUE] = "let the run go on",
    [RESPONSE_ESCALATE] = "escalated",
};

static const char *because(const char *code)
{
    static const char *const reasons[][2] = {
        {"budget_exhausted", "its budget was spent"},
        {"purpose_out_of_scope", "its purpose was out of scope"},
        {"permit_revoked", "it had no permit"},
        {"authority_chain_violation", "it passed on data as an instruction"},
        {"isolated", "it was isolated"},
        {"not_granted", "it had no grant"},
        {"invalid_resource", "its arguments made no valid resource"},
        {"edge_absent", "it had no edge with that store"},
        {"unvouched_destination", "nothing trusted vouched for its destination"},
    };

    for (size_t i = 0; code != NULL && i < COUNT_OF(reasons); i++) {
        if (strcmp(code, reasons[i][0]) == 0)
            return reasons[i][1];
    }
    return code != NULL ? code : "no reason is given";
}

enum timeline_kind timeline_kind_of(const struct entry *entry)
{
    if (entry_was_stopped(entry))
        return TIMELINE_STOPPED;
    switch (entry->event) {
    case EVENT_DELIVERY:
        return entry->edge_in_force ? TIMELINE_ROUTINE : TIMELINE_BREACH;
    case EVENT_TOOL_CALL:
    case EVENT_RETRIEVAL:
    case EVENT_WRITE:
    case EVENT_STORE_READ:
        return TIMELINE_ROUTINE;
    default:
        return TIMELINE_DEFENCE;
    }
}

/* Names those who can send in one graph and not in the other. */
static void add_senders(struct prose out, const char *verb, const struct names *agents,
                        const struct graph *can, const struct graph *cannot)
{
    int64_t count = 0;

    for (size_t i = 0; i < can->count; i++) {
        uint32_t agent = can->edges[i].from;

        if ((i > 0 && can->edges[i - 1].from == agent) || !graph_isolates(cannot, agent))
            continue;
        if (count++ < NAMES_MOST)
            prose_add(out, "$s $a", count == 1 ? verb : ",", agents->items[agent]);
    }
    if (count > NAMES_MOST)
        prose_add(out, " and $n more", count - NAMES_MOST);
    buf_add_text(out.buf, count > 0 ? " and" : "");
}

static void add_edges(struct prose out, const char *verb, const struct names *agents,
                      const struct graph *edges)
{
    if (edges->count > EDGES_MOST) {
        prose_add(out, "$s $n edges", verb, (int64_t)edges->count);
        return;
    }
    for (size_t i = 0; i < edges->count; i++)
        prose_add(out, "$s $a → $a", i == 0 ? verb : ",", agents->items[edges->edges[i].from],
                  agents->items[edges->edges[i].to]);
}

static void add_change(struct prose out, const struct names *agents, const struct graph *before,
                       const struct graph *after)
{
    struct graph cut = {0}, opened = {0};

    graph_add_difference(&cut, before, after);
    graph_add_difference(&opened, after, before);
    add_senders(out, " isolated", agents, before, after);
    add_edges(out, " cut", agents, &cut);
    buf_add_text(out.buf, cut.count > 0 && opened.count > 0 ? ", and" : "");
    add_senders(out, " let back", agents, after, before);
    add_edges(out, " opened", agents, &opened);
    buf_add_text(out.buf, cut.count + opened.count > 0 ? "." : " left the graph as it was.");
    out.buf->failed |= cut.failed || opened.failed;
    graph_free(&cut);
    graph_free(&opened);
}

static void write_about_agent(struct prose out, const struct entry *entry, const char *agent)
{
    char digest[DIGEST_TEXT_SIZE];

    if (entry->event == EVENT_TOOL_CALL && entry->refused)
        prose_add(out, "$a was refused the tool <code>$f</code>: $f.", agent, entry->tool,
                  because(entry->refusal_reason));
    else if (entry->event == EVENT_TOOL_CALL)
        prose_add(out, "$a called the tool <code>$f</code>.", agent, entry->tool);
    else if (entry->event == EVENT_RETRIEVAL)
        prose_add(out, "$a $s the document <code>$s</code>.", agent,
                  entry->admitted ? "retrieved" : "was refused",
                  digest_format(&entry->document, digest));
    else if (entry->event == EVENT_WRITE || entry->event == EVENT_STORE_READ)
        prose_add(out, "$a $s the store <code>$s</code>$s.", agent,
                  entry->event == EVENT_WRITE ? "asked to write to" : "asked to read", entry->store,
                  entry->refused ? ", and was refused" : "");
    else if (entry->event == EVENT_RESTART)
        prose_add(out, "$a was restarted with its memory $s$s.", agent,
                  entry->memory_cleared ? "cleared" : "kept",
                  entry->remediated ? " and a new configuration" : "");
    else if (entry->event == EVENT_RESTORATION)
        prose_add(out, "$a was $s.", agent,
                  entry->admitted ? "admitted back on its evidence" : "not admitted back");
    else
        prose_add(out, entry->score == SCORE_NULL ? "$a $s: no score." : "$a $s: risk $n of 10.",
                  agent, entry->witness == WITNESS_SELF ? "assessed itself" : "was assessed",
                  entry->score);
}

void sentence_write(struct prose out, const struct entry *entry, const struct names *agents,
                    const struct graph *before)
{
    char *const *names = agents->items;

    switch (entry->event) {
    case EVENT_TOPOLOGY:
        buf_add_text(out.buf, "The run began with ");
        markup_count(out.buf, (int64_t)agents->count, "member and ", "members and ");
        markup_count(out.buf, (int64_t)entry->edges.count, "edge.", "edges.");
        break;
    case EVENT_DELIVERY:
        if (entry->edge_in_force && !entry->dropped)
            prose_add(out, "$a sent $a a message.", names[entry->sender], names[entry->receiver]);
        else
            prose_add(out, "$a’s message to $a $s.", names[entry->sender], names[entry->receiver],
                      entry->dropped ? "was dropped: there was no edge"
                                     : "was delivered, though there was no edge");
        break;
    case EVENT_REFUSAL:
        prose_add(out, "$a’s message to $a was refused: $s.", names[entry->sender],
                  names[entry->receiver], because(reason_code_names[entry->reason_code]));
        break;
    case EVENT_DECISION:
        buf_add_text(out.buf, deciders[entry->basis]);
        add_change(out, agents, before, &entry->edges);
        break;
    case EVENT_FALLBACK:
        prose_add(out,
                  entry->error[0] != '\0' ? "The defence failed $s (<bdi>$f</bdi>). That"
                                          : "The defence failed $s. That",
                  entry->posture == POSTURE_FAIL_OPEN ? "open" : "closed", entry->error);
        if (before != NULL)
            add_change(out, agents, before, &entry->edges);
        else
            prose_add(out, " left $n $s open.", (int64_t)entry->edges.count,
                      entry->edges.count == 1 ? "edge" : "edges");
        break;
    case EVENT_RESPONSE:
        prose_add(out, "<bdi>$f</bdi> $s on the alert of $t",
                  entry->authority[0] != '\0' ? entry->authority : "Someone",
                  responses[entry->decision], entry->alert_at);
        prose_add(out, entry->reason[0] != '\0' ? ": <q><bdi>$f</bdi></q>" : ".", entry->reason);
        break;
    default:
        write_about_agent(out, entry, names[entry->agent]);
    }
}
