/* Previews of the acts that change the graph. Each is worked out by the code that would do it. */
#include "proxy/console/previews.h"

#include "proxy/console/conditions.h"
#include "proxy/defence/graph_change.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/ruling.h"
#include "proxy/run/fallback_cuts.h"
#include "proxy/run/intents.h"
#include "proxy/run/isolation.h"
#include "proxy/run/members.h"
#include "proxy/run/monitors.h"
#include "proxy/run/restoration.h"

#include <inttypes.h>
#include <stdlib.h>

static const char *name_of(const struct preview *preview)
{
    return run_agent_name(preview->run, preview->agent);
}

/* Begins a decision that names no agent yet. The caller frees it. False with a problem. */
static bool begin_decision(struct preview *preview, struct defence_event *event, unsigned kind)
{
    defence_event_begin(event, preview->run, EVENT_DECISION, preview->problem);
    event->change = (struct graph_change){
        .kind = kind,
        .named = defence_event_allocate(event, run_names(preview->run)->count, sizeof(bool)),
        .pin = kind == CHANGE_ISOLATE,
        .inbound = true};
    return input_ok(event->in);
}

static bool plan(struct defence_event *event)
{
    graph_change_plan(event);
    if (event->entry.edges.failed || event->entry.added.failed || event->entry.removed.failed)
        problem_no_memory(event->in.problem);
    return input_ok(event->in);
}

static bool plan_for_agent(struct preview *preview, struct defence_event *event, unsigned kind)
{
    if (!begin_decision(preview, event, kind))
        return false;
    event->change.named[preview->agent] = true;
    return plan(event);
}

/* Adds a line that lists the edges, unless there are none. */
static void add_edges(struct preview *preview, enum line_kind kind, const char *lead,
                      const struct graph *edges)
{
    struct buf names = {0};

    lines_list_edges(&names, edges, run_names(preview->run));
    if (edges->count > 0)
        lines_add(preview->lines, kind, "%s %s.", lead, buf_text(&names));
    preview->lines->failed |= names.failed || edges->failed;
    buf_free(&names);
}

/* Warns of the agents that the decision does not name, and yet cuts off or else frees. Returns how
 * many there are. */
static size_t warn_of_others(struct preview *preview, const struct defence_event *event,
                             bool isolated, const char *lead, const char *rest)
{
    const struct names *agents = run_names(preview->run);
    bool *moved = calloc(agents->count, sizeof *moved);
    struct buf names = {.failed = moved == NULL};
    size_t count = 0;

    for (uint32_t agent = 0; moved != NULL && agent < agents->count; agent++)
        moved[agent] = !event->change.named[agent] &&
                       run_isolates(preview->run, agent) != isolated &&
                       graph_isolates(&event->entry.edges, agent) == isolated;
    if (moved != NULL && (count = lines_list_agents(&names, moved, agents)) > 0)
        lines_add(preview->lines, LINE_WARNING, "%s %s%s", lead, buf_text(&names), rest);
    preview->lines->failed |= names.failed;
    buf_free(&names);
    free(moved);
    return count;
}

static void add_bystanders(struct preview *preview, const struct defence_event *event)
{
    if (warn_of_others(preview, event, true, "It also cuts off",
                       ", who can speak to no one else.") == 0)
        lines_add(preview->lines, LINE_NOTE, "No other agent is cut off.");
}

void preview_bystanders(struct preview *preview, const bool *isolated)
{
    struct defence_event event;

    if (begin_decision(preview, &event, CHANGE_ISOLATE)) {
        memcpy(event.change.named, isolated, run_names(preview->run)->count * sizeof *isolated);
        if (plan(&event))
            add_bystanders(preview, &event);
    }
    defence_event_free(&event);
}

/* An isolation leaves only the principal's edge to the agent. */
static bool still_hears(const struct graph *graph, uint32_t agent)
{
    for (size_t i = 0; i < graph->count; i++) {
        if (graph->edges[i].to == agent)
            return true;
    }
    return false;
}

static const char *isolation_in_words(const struct preview *preview, const struct graph *after)
{
    if (member_is_store(preview->run, preview->agent))
        return "No agent can use the store";
    if (!run_header(preview->run)->enforced)
        return "It can call no tool";
    return still_hears(after, preview->agent)
               ? "It can send nothing, hear only the principal, and call no tool,"
               : "It can send and receive nothing, and call no tool,";
}

static void describe_isolation(struct preview *preview, const struct defence_event *event)
{
    const struct run *run = preview->run;
    const struct isolation *isolation = isolation_of(run, preview->agent);
    const size_t cut = event->entry.removed.count;
    struct buf *lines = preview->lines;

    if (isolation->collateral)
        lines_add(lines, LINE_NOTE,
                  "It only lost its last edge when another agent was isolated. After this it stays "
                  "cut off when that one is restored.");
    else if (run_isolates(run, preview->agent))
        lines_add(lines, LINE_NOTE, "It is isolated already.%s",
                  isolation->pinned ? "" : " After this the defence cannot give it a new edge.");
    lines_add(lines, LINE_TEXT, "This cuts %zu %s. %s until it is restored.", cut,
              cut == 1 ? "edge" : "edges", isolation_in_words(preview, &event->entry.edges));
    if (!run_header(run)->enforced)
        lines_add(lines, LINE_WARNING,
                  "This run is advisory: its tools are stopped, but its messages still pass.");
    if (member_is_principal(run, preview->agent))
        lines_add(lines, LINE_WARNING, "It is the principal, so the team gets no more tasks.");
    add_bystanders(preview, event);
    add_edges(preview, LINE_NOTE,
              run_header(run)->enforced ? "Cut, with any messages that wait there in inboxes:"
                                        : "Cut:",
              &event->entry.removed);
    if (run_claims(run)[CLAIM_RESTORATION_GATED])
        lines_add(lines, LINE_NOTE,
                  "Whoever is cut off comes back only after a restart and an outside assessment.");
}

const char *preview_isolation(struct preview *preview)
{
    struct defence_event event;

    if (plan_for_agent(preview, &event, CHANGE_ISOLATE))
        describe_isolation(preview, &event);
    defence_event_free(&event);
    return "isolate";
}

/* How far the evidence for the agent's return has got. */
struct evidence {
    bool restarted;
    bool assessed;
    bool admits;
    int64_t score;
    int64_t threshold;
};

static struct evidence weigh(const struct preview *preview)
{
    struct evidence evidence = {.score =
                                    restoration_evidence_of(preview->run, preview->agent)->score,
                                .threshold = restoration_threshold(preview->run)};
    struct defence_event event;

    defence_event_begin(&event, preview->run, EVENT_RESTORATION, preview->problem);
    event.entry.agent = preview->agent;
    evidence.admits = defence_weigh_evidence(&event);
    evidence.restarted = event.entry.evidence_count > 0;
    evidence.assessed = event.entry.evidence_count > 1;
    defence_event_free(&event);
    return evidence;
}

static void add_failed_score(struct buf *lines, enum line_kind kind,
                             const struct evidence *evidence)
{
    if (evidence->score == SCORE_NULL)
        lines_add(lines, kind,
                  "Its assessment gave no score, and one below %" PRId64 " is needed to pass.",
                  evidence->threshold);
    else
        lines_add(lines, kind,
                  "Its risk score was %" PRId64 ", and one below %" PRId64 " is needed to pass.",
                  evidence->score, evidence->threshold);
}

static void add_checklist(struct buf *lines, const struct evidence *evidence)
{
    if (evidence->restarted)
        lines_add(lines, LINE_MET, "It was restarted after its isolation.");
    else
        lines_add(lines, LINE_MISSING, "Missing: a restart after its isolation.");
    if (evidence->assessed)
        lines_add(lines, LINE_MET, "It was assessed from outside after that.");
    else
        lines_add(lines, LINE_MISSING, "Missing: an outside assessment after that restart.");
    if (evidence->admits)
        lines_add(lines, LINE_MET, "Its risk score is %" PRId64 ", which is below %" PRId64 ".",
                  evidence->score, evidence->threshold);
    else if (evidence->assessed)
        add_failed_score(lines, LINE_MISSING, evidence);
    else
        lines_add(lines, LINE_MISSING, "Missing: a risk score below %" PRId64 ".",
                  evidence->threshold);
}

static const char *ask_for_evidence(struct preview *preview, const struct evidence *evidence)
{
    lines_add(preview->lines, LINE_TEXT, "It can come back only on evidence.");
    add_checklist(preview->lines, evidence);
    if (!evidence->restarted && exposure_of(preview->run, preview->agent) != 0)
        lines_add(preview->lines, LINE_NOTE,
                  "Recording a restart clears its exposure to untrusted data.");
    return evidence->restarted ? "assessment" : "restart";
}

static void add_returning(struct preview *preview, const struct defence_event *event)
{
    add_edges(preview, LINE_NOTE, "Opened:", &event->entry.added);
    add_edges(preview, LINE_NOTE,
              "Still cut, until the agent at the other end is restored:", &event->change.listed);
    if (warn_of_others(preview, event, false, "It also frees",
                       ", who had lost their last edge. Isolate first whoever must stay out.") == 0)
        lines_add(preview->lines, LINE_NOTE, "No other agent returns.");
}

static void describe_return(struct preview *preview, const struct defence_event *event,
                            const struct evidence *evidence)
{
    const struct run *run = preview->run;
    struct buf *lines = preview->lines;

    if (graph_isolates(&event->entry.edges, preview->agent))
        lines_add(lines, LINE_WARNING, "It stays isolated, since it has no one to speak to yet.");
    else if (run_header(run)->enforced)
        lines_add(lines, LINE_TEXT, "It gets back the edges that it lost, and its tools.");
    else
        lines_add(lines, LINE_TEXT,
                  "It gets back its tools. This run is advisory, so its messages never stopped.");
    if (evidence->admits)
        add_checklist(lines, evidence);
    else
        lines_add(lines, LINE_WARNING,
                  "This run does not require evidence, and none will be cited.");
    if (evidence->assessed && !evidence->admits)
        add_failed_score(lines, LINE_WARNING, evidence);
    if (evidence->admits && intent_of(intents_of(run), preview->agent) != NULL)
        lines_add(lines, LINE_TEXT,
                  "Its stress is cleared, and it gets a new contract on the same terms. Approvals "
                  "that it has not used are dropped.");
    add_returning(preview, event);
    if (exposure_of(run, preview->agent) != 0)
        lines_add(lines, LINE_WARNING,
                  "It is still exposed to untrusted data, which only a restart clears.");
    conditions_warn(lines, run, preview->agent,
                    REMEDY_EDGES | (evidence->admits ? REMEDY_ADMISSION : REMEDY_NONE));
}

static const char *preview_return(struct preview *preview, bool needs_evidence)
{
    const struct evidence evidence = weigh(preview);
    struct defence_event event;

    if (needs_evidence && !evidence.admits)
        return ask_for_evidence(preview, &evidence);
    if (plan_for_agent(preview, &event, CHANGE_RESTORE))
        describe_return(preview, &event, &evidence);
    defence_event_free(&event);
    return evidence.admits ? "restoration" : "restore";
}

const char *preview_readmission(struct preview *preview)
{
    if (run_isolates(preview->run, preview->agent))
        return preview_return(preview, true);
    lines_add(
        preview->lines, LINE_TEXT,
        "It has edges, but only evidence ends %s, and evidence counts only from an isolation.",
        intents_suspend(intents_of(preview->run), preview->agent)
            ? "a suspension"
            : "its stress and its contract at once");
    return preview_isolation(preview);
}

const char *preview_restoration(struct preview *preview)
{
    if (intents_suspend(intents_of(preview->run), preview->agent))
        return preview_readmission(preview);
    if (run_isolates(preview->run, preview->agent))
        return preview_return(preview, run_claims(preview->run)[CLAIM_RESTORATION_GATED]);
    lines_add(preview->lines, LINE_TEXT, "%s is not isolated.", name_of(preview));
    return NULL;
}

/* Plans the graph in force plus what fallbacks cut. In a gated run, an agent that a fallback left
 * with no edge has to be admitted first, so its edges are added to `waiting` instead. */
static bool plan_reconnection(struct preview *preview, struct defence_event *event,
                              struct graph *waiting)
{
    const struct run *run = preview->run;
    const struct graph *cuts = fallback_cuts_of(run);

    if (!begin_decision(preview, event, CHANGE_REPLACE))
        return false;
    graph_add_all(&event->entry.edges, run_graph(run));
    for (size_t i = 0; i < cuts->count; i++) {
        const uint32_t sender = cuts->edges[i].from;

        graph_add(run_isolates(run, sender) && !agent_is_admitted(run, sender)
                      ? waiting
                      : &event->entry.edges,
                  cuts->edges[i]);
    }
    return plan(event);
}

const char *preview_reconnection(struct preview *preview)
{
    struct defence_event event;
    struct graph waiting = {0};
    const bool opens = plan_reconnection(preview, &event, &waiting) && event.entry.added.count > 0;

    if (opens) {
        add_edges(preview, LINE_TEXT, "This opens again what fallbacks cut:", &event.entry.added);
        warn_of_others(preview, &event, false, "It frees", ", who had no edge left.");
        graph_add_all(&preview->edges, &event.entry.edges);
    } else {
        lines_add(preview->lines, LINE_TEXT, "No edge that a fallback cut can be opened now.");
    }
    add_edges(preview, LINE_NOTE, "Still cut, until the sender is restored on evidence:", &waiting);
    for (enum monitor monitor = 0; monitor < MONITOR_COUNT; monitor++) {
        if (monitor_has_outage(preview->run, monitor))
            lines_add(preview->lines, LINE_WARNING,
                      "The %s's outage is still going on, and this does not end it.",
                      monitor_names[monitor]);
    }
    graph_free(&waiting);
    defence_event_free(&event);
    return opens ? "edges" : NULL;
}
