/* GET R/previews/{act}: what a person's act would do, in words. It does none of it. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/api/holds.h"
#include "proxy/console/lines.h"
#include "proxy/defence/event.h"
#include "proxy/flow/lineage.h"
#include "proxy/intent/ruling.h"
#include "proxy/run/intents.h"
#include "proxy/run/succession.h"

/* Adds the lines of the answer, and returns the name of the step that comes next. */
typedef const char *previewer(struct call *call, struct buf *lines);

static const char *need_parameter(struct call *call, const char *name)
{
    const char *value = request_parameter(call->request, name);

    if (value == NULL)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST, "this preview needs ?%s=", name);
    return value != NULL ? value : "";
}

static bool find_agent(struct call *call, uint32_t *agent)
{
    const char *name = need_parameter(call, "agent");

    return (names_find(run_names(call->run), name, agent) ||
            PROBLEM(&call->problem, PROBLEM_AGENT_NOT_FOUND, "this run has no agent \"%.200s\"",
                    name)) &&
           run_is_open(call->run, &call->problem);
}

/* Judges the event as POST R/events would. Takes over the body. The caller frees the event. */
static bool rehearse(struct call *call, struct defence_event *event, enum event type,
                     defence_event_reader *read, struct buf *body)
{
    cJSON *parsed = body->failed ? NULL : cJSON_Parse(body->data);
    struct buf unused = {0};
    bool ok;

    defence_event_begin(event, call->run, type, &call->problem);
    event->by = call->token;
    if (parsed != NULL)
        read(event, parsed);
    else
        problem_no_memory(&call->problem);
    ok = defence_event_commit(event, true, &unused);
    cJSON_Delete(parsed);
    buf_free(&unused);
    buf_free(body);
    return ok;
}

static bool is_bystander(const struct run *run, uint32_t other, uint32_t agent)
{
    return other != agent && !run_isolates(run, other);
}

static void add_bystanders(struct buf *lines, const struct run *run, const struct entry *decision,
                           uint32_t agent)
{
    struct buf names = {0};
    size_t count = 0;

    for (size_t i = 0; i < decision->isolated_count; i++)
        count += is_bystander(run, decision->isolated[i], agent);
    for (size_t i = 0, index = 0; i < decision->isolated_count; i++) {
        if (is_bystander(run, decision->isolated[i], agent))
            lines_list_name(&names, run_agent_name(run, decision->isolated[i]), index++, count);
    }
    if (count > 0)
        lines_add(lines, LINE_WARNING, "It also cuts off %s, who can speak to no one else.",
                  buf_text(&names));
    else
        lines_add(lines, LINE_NOTE, "No other agent is cut off.");
    lines->failed |= names.failed;
    buf_free(&names);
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

static const char *describe_isolation(struct call *call, struct buf *lines, uint32_t agent)
{
    const struct run *run = call->run;
    struct defence_event event;
    struct buf body = {0};

    buf_add_text(&body, "{\"basis\":\"ground_truth_oracle\",\"pin\":true,\"isolate\":[");
    emit_string(&body, NULL, run_agent_name(run, agent));
    buf_add_text(&body, "]}");
    if (rehearse(call, &event, EVENT_DECISION, defence_read_decision, &body)) {
        const size_t cut = event.entry.removed.count;

        if (run_isolates(run, agent))
            lines_add(lines, LINE_NOTE, "It is isolated already.");
        lines_add(lines, LINE_TEXT,
                  "This cuts %zu %s. It can %s, and call no tool, until it is restored.", cut,
                  cut == 1 ? "edge" : "edges",
                  still_hears(&event.entry.edges, agent) ? "send nothing, hear only the principal"
                                                         : "send and receive nothing");
        if (!run_header(run)->enforced)
            lines_add(lines, LINE_WARNING,
                      "This run is advisory: its tools are stopped, but its messages still pass.");
        add_bystanders(lines, run, &event.entry, agent);
    }
    defence_event_free(&event);
    return "isolate";
}

static const char *preview_isolation(struct call *call, struct buf *lines)
{
    uint32_t agent;

    return find_agent(call, &agent) ? describe_isolation(call, lines, agent) : NULL;
}

static void add_checklist(struct buf *lines, const struct entry *verdict)
{
    if (verdict->evidence_count > 0)
        lines_add(lines, LINE_MET, "It was restarted after its isolation.");
    else
        lines_add(lines, LINE_MISSING, "Missing: a restart after its isolation.");
    if (verdict->evidence_count > 1)
        lines_add(lines, LINE_MET, "It was assessed from outside after that.");
    else
        lines_add(lines, LINE_MISSING, "Missing: an outside assessment after that restart.");
    if (verdict->admitted)
        lines_add(lines, LINE_MET, "Its risk score is below %d.", (int)verdict->threshold);
    else
        lines_add(lines, LINE_MISSING, "Missing: a risk score below %d.", (int)verdict->threshold);
}

static const char *describe_return(struct buf *lines, const struct run *run,
                                   const struct entry *verdict, bool needs_evidence)
{
    if (!verdict->admitted && needs_evidence) {
        lines_add(lines, LINE_TEXT, "It can come back only on evidence.");
        add_checklist(lines, verdict);
        return verdict->evidence_count > 0 ? "assessment" : "restart";
    }
    lines_add(lines, LINE_TEXT, "It gets back the edges that it lost.");
    add_checklist(lines, verdict);
    if (!verdict->admitted)
        lines_add(lines, LINE_WARNING,
                  "This run does not require evidence, and none will be cited.");
    if (exposure_of(run, verdict->agent) != 0)
        lines_add(lines, LINE_WARNING,
                  "It is still exposed to untrusted data, which only a restart clears.");
    return verdict->admitted ? "restoration" : "restore";
}

static const char *preview_restoration(struct call *call, struct buf *lines)
{
    struct run *run = call->run;
    struct defence_event event;
    struct buf body = {0};
    const char *next = NULL;
    uint32_t agent;

    if (!find_agent(call, &agent))
        return NULL;
    const bool is_suspended = intents_suspend(intents_of(run), agent);

    if (!run_isolates(run, agent) && !is_suspended) {
        lines_add(lines, LINE_TEXT, "%s is not isolated.", run_agent_name(run, agent));
        return NULL;
    }
    if (!run_isolates(run, agent)) {
        lines_add(lines, LINE_TEXT,
                  "It has edges, but only evidence ends a suspension, and evidence counts only "
                  "from an isolation.");
        return describe_isolation(call, lines, agent);
    }
    emit_open(&body, NULL, '{');
    emit_string(&body, "agent", run_agent_name(run, agent));
    emit_close(&body, '}');
    if (rehearse(call, &event, EVENT_RESTORATION, defence_read_restoration, &body))
        next = describe_return(lines, run, &event.entry,
                               is_suspended || run_claims(run)[CLAIM_RESTORATION_GATED]);
    defence_event_free(&event);
    return next;
}

static const char *describe_answer(struct call *call, struct buf *lines, bool approve)
{
    const struct hold *hold =
        find_pending_hold(call, need_parameter(call, "hold"), journal_clock_ms());
    const char *effect =
        approve ? "The agent may then do exactly this, once." : "The action is denied.";

    if (hold == NULL)
        return NULL;
    if (hold->kind == HOLD_SWARM)
        effect =
            approve ? "These agents carry on." : "Each of these agents is suspended and isolated.";
    if (hold->kind == HOLD_CHECKPOINT)
        effect =
            approve ? "The checkpoint ends, and the agent carries on." : "The agent stays stopped.";
    lines_describe_hold(lines, intents_of(call->run), hold);
    lines_add(lines, LINE_NOTE, "%s", effect);
    return approve ? "approve" : "reject";
}

static const char *preview_approval(struct call *call, struct buf *lines)
{
    return describe_answer(call, lines, true);
}

static const char *preview_rejection(struct call *call, struct buf *lines)
{
    return describe_answer(call, lines, false);
}

static const char *preview_seal(struct call *call, struct buf *lines)
{
    if (run_is_superseded(call->run)) {
        lines_add(lines, LINE_WARNING, "This run is sealed already, but its team goes on in %s.",
                  run_successor_id(call->run));
        return NULL;
    }
    if (run_row(call->run)->sealed) {
        lines_add(lines, LINE_TEXT, "This run is sealed already.");
        return NULL;
    }
    lines_add(lines, LINE_TEXT,
              "This ends the run for good. Every agent is stopped, and messages that wait in "
              "inboxes are discarded.");
    return "seal";
}

void show_preview(struct call *call)
{
    static const char *const acts[] = {"isolate", "restore", "approve", "reject", "seal", NULL};
    static previewer *const previewers[] = {preview_isolation, preview_restoration,
                                            preview_approval, preview_rejection, preview_seal};
    const int act = vocabulary_find(acts, call->path.parameters[1]);
    struct buf *out = &call->answer;
    const char *next = NULL;
    char etag[ETAG_SIZE];

    emit_open(out, NULL, '{');
    emit_string(out, "runId", run_id(call->run));
    emit_open(out, "lines", '[');
    if (act >= 0)
        next = previewers[act](call, out);
    else
        problem_set(&call->problem, PROBLEM_NOT_FOUND,
                    "there are previews of isolate, restore, approve, reject and seal only");
    emit_close(out, ']');
    emit_string(out, "next", next);
    emit_close(out, '}');
    request_add_header(call->request, "ETag", graph_etag(call->run, etag));
    call_reply(call, 200);
}
