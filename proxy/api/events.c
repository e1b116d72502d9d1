/* POST R/events */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/console/act_words.h"
#include "proxy/defence/event.h"
#include "proxy/run/usage.h"

#include <inttypes.h>
#include <string.h>

#define MEMBERS(...) WORDS("event", "seq", "prev", "at", __VA_ARGS__)

static const struct kind {
    enum event event;
    defence_event_reader *read;
    const char *const *members;
} kinds[] = {
    {EVENT_DECISION, defence_read_decision,
     MEMBERS("basis", "edges", "cut", "isolate", "restore", "inbound", "pin", "riskEstimates",
             "detectorInputs", "authority", "reason", "alertAt", "responseFunction", "removed",
             "added", "isolated")},
    {EVENT_FALLBACK, defence_read_fallback, MEMBERS("failurePosture", "error", "edges")},
    {EVENT_RESTART, defence_read_restart,
     MEMBERS("agent", "memoryCleared", "configBefore", "configAfter", "remediated", "authority",
             "reason")},
    {EVENT_ASSESSMENT, defence_read_assessment,
     MEMBERS("agent", "score", "availability", "witness", "authority", "reason")},
    {EVENT_RESTORATION, defence_read_restoration,
     MEMBERS("agent", "admitted", "threshold", "evidence", "ruleDigest", "authority", "reason")},
    {EVENT_RESPONSE, defence_read_response,
     MEMBERS("decision", "alertAt", "actedAt", "authority", "reason")},
};

static const struct kind *read_kind(struct call *call, const cJSON *body)
{
    const struct input in = {&call->problem, PROBLEM_MALFORMED};
    const char *name = input_string(in, input_need(in, body, "event"), "");

    if (call->token->role == ROLE_AGENT && strcmp(name, event_names[EVENT_ASSESSMENT]) != 0)
        problem_set(in.problem, PROBLEM_FORBIDDEN, "an agent may post only its own assessment");
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcmp(name, event_names[kinds[i].event]) == 0) {
            input_object(in, body, kinds[i].members);
            return input_ok(in) ? &kinds[i] : NULL;
        }
    }
    problem_set(in.problem, PROBLEM_VOCABULARY,
                "\"event\" is \"%.64s\", but must be one of decision, fallback, restart, "
                "assessment, restoration, response",
                name);
    return NULL;
}

static void check_stamp(struct defence_event *event, const cJSON *body)
{
    const struct walk *walk = event->run->journal.walk;
    const cJSON *prev = input_get(body, "prev");
    struct digest given = input_digest(event->in, prev);

    if (input_int(event->in, input_get(body, "seq"), 0, INPUT_INT_MAX, walk_count(walk)) !=
        walk_count(walk))
        problem_of_rule(event->in.problem, RULE_CHAIN_SEQ_GAP, "the next seq is %" PRId64,
                        walk_count(walk));
    if (prev != NULL && !digest_equal(&given, walk_head(walk)))
        problem_of_rule(event->in.problem, RULE_CHAIN_BROKEN,
                        "prev is not the digest of the last entry");
    defence_event_agree(
        event, input_time(event->in, input_get(body, "at"), event->entry.at) == event->entry.at,
        "at");
}

static bool graph_is_as_expected(struct call *call)
{
    const char *expected = request_header(call->request, "If-Match");
    char etag[ETAG_SIZE];

    return expected == NULL || strcmp(expected, "*") == 0 ||
           strstr(expected, graph_etag(call->run, etag)) != NULL ||
           PROBLEM(&call->problem, PROBLEM_PRECONDITION_FAILED,
                   "If-Match is not the ETag of the graph in force, quotes included: read the run "
                   "again");
}

static void record_act(const struct defence_event *event, struct act act)
{
    struct buf sentence = {0};

    if (event->by->role == ROLE_AGENT || (!event->responds && !entry_is_act(&event->entry)))
        return;
    act_describe(&act, &sentence, &event->entry, run_names(event->run), &event->change);
    acts_record(event->run, act, "%s", buf_text(&sentence));
    if (sentence.failed)
        queue_break(run_queue(event->run));
    buf_free(&sentence);
}

static bool post(struct call *call, bool dry_run)
{
    const cJSON *body = call_input(call, NULL);
    const struct kind *kind = read_kind(call, body);
    struct defence_event event;
    bool written;

    if (kind == NULL || !run_is_open(call->run, &call->problem) || !graph_is_as_expected(call))
        return false;
    defence_event_begin(&event, call->run, kind->event, &call->problem);
    event.by = call->token;
    check_stamp(&event, body);
    kind->read(&event, body);
    const struct act act = act_of_call(call, body, NULL);

    if (call->token->role == ROLE_AGENT && input_ok(event.in))
        (void)!usage_allows_attempt(call->run, call->token->agent, &call->problem);
    emit_open(&call->answer, NULL, '{');
    written = defence_event_commit(&event, dry_run, &call->answer);
    if (dry_run)
        emit_bool(&call->answer, "dryRun", true);
    else if (written)
        record_act(&event, act);
    emit_close(&call->answer, '}');
    defence_event_free(&event);
    return written && !dry_run;
}

static void write_event(struct call *call)
{
    call_reply(call, post(call, false) ? 201 : 200);
}

void post_event(struct call *call)
{
    bool dry_run = request_flag(call->request, "dryRun", &call->problem);

    if (call->problem.kind != PROBLEM_NONE) {
        call_fail(call);
    } else if (dry_run) {
        post(call, true);
        call_reply(call, 200);
    } else {
        call_once(call, write_event);
    }
}
