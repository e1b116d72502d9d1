/* GET R, POST R/heartbeat and POST R/seal */
#include "journal/emit.h"
#include "proxy/alert/alerts.h"
#include "proxy/api/handlers.h"
#include "proxy/content/keeping.h"
#include "proxy/content/queue.h"
#include "proxy/defence/watchdog.h"
#include "proxy/flow/lineage.h"
#include "proxy/flow/taint.h"
#include "proxy/flow/vouches.h"
#include "proxy/intent/ruling.h"
#include "proxy/retention/retaining.h"
#include "proxy/run/acts.h"
#include "proxy/run/children.h"
#include "proxy/run/identities.h"
#include "proxy/run/inbox.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/intents.h"
#include "proxy/run/isolation.h"
#include "proxy/run/members.h"
#include "proxy/run/monitors.h"
#include "proxy/run/succession.h"
#include "proxy/run/summarising.h"
#include "proxy/run/upstreams.h"
#include "proxy/run/usage.h"

#include <inttypes.h>

char *graph_etag(const struct run *run, char out[ETAG_SIZE])
{
    snprintf(out, ETAG_SIZE, "\"%" PRId64 "-%" PRId64 "\"", run_row(run)->key,
             walk_graph_seq(run->journal.walk));
    return out;
}

static void emit_end(struct buf *out, const struct run_row *row)
{
    emit_string(out, "runId", row->run_id);
    emit_bool(out, "sealed", row->sealed);
    emit_int(out, "entries", row->entries);
    emit_digest(out, "head", &row->head);
}

static bool is_pinned(const struct run *run, uint32_t agent)
{
    return isolation_of(run, agent)->pinned;
}

static bool has_intent(const struct run *run, uint32_t agent)
{
    return intent_of(intents_of(run), agent) != NULL;
}

static bool is_suspended(const struct run *run, uint32_t agent)
{
    return intents_suspend(intents_of(run), agent);
}

/* A store inside an agent's process has no url, and so cannot be called through the proxy. */
static void emit_tools(struct buf *out, const struct run *run)
{
    emit_open(out, "tools", '[');
    for (size_t i = 0; i < upstreams_tool_count(run); i++) {
        if (upstreams_tool_at(run, i)->upstream.url != NULL)
            emit_string(out, NULL, upstreams_tool_at(run, i)->name);
    }
    emit_close(out, ']');
}

static void emit_agents(struct buf *out, const char *key, const struct run *run,
                        bool (*chosen)(const struct run *run, uint32_t agent))
{
    emit_open(out, key, '[');
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++) {
        if (chosen == NULL || chosen(run, agent))
            emit_string(out, NULL, run_agent_name(run, agent));
    }
    emit_close(out, ']');
}

void show_run(struct call *call)
{
    const struct run *run = call->run;
    const struct run_row *row = run_row(run);
    struct buf *out = &call->answer;
    char etag[ETAG_SIZE];

    emit_open(out, NULL, '{');
    emit_end(out, row);
    emit_string(out, "alias", row->alias[0] != '\0' ? row->alias : NULL);
    succession_emit(out, run);
    summarising_emit(out, run);
    emit_string(out, "enforcement", run_header(run)->enforced ? "enforced" : "advisory");
    emit_agents(out, "agents", run, NULL);
    members_emit(out, run);
    identities_emit(out, run);
    emit_edges(out, "edges", run_graph(run), run_names(run));
    emit_agents(out, "isolated", run, run_isolates);
    emit_agents(out, "pinned", run, is_pinned);
    emit_agents(out, "revoked", run, tokens_agent_is_revoked);
    emit_agents(out, "intents", run, has_intent);
    if (intents_exist(intents_of(run)))
        emit_agents(out, "suspended", run, is_suspended);
    if (upstreams_tool_count(run) > 0)
        emit_tools(out, run);
    /* Exposure belongs to the team, so it has passed to any successor. */
    if (flow_rules_of(run) != NULL && !run_is_superseded(run)) {
        exposures_emit(out, "exposed", run);
        emit_open(out, "vouching", '{');
        emit_int(out, "bytes", (int64_t)vouches_bytes(run));
        emit_figure(out, "taintFullness", taint_fullness(run));
        emit_close(out, '}');
    }
    keeping_emit(out, run);
    alerts_emit(out, run);
    retaining_emit(out, run, call->role == ROLE_ADMIN);
    outages_emit(out, "outages", run);
    if (run_header(run)->has_snapshot_root)
        emit_digest(out, "snapshotRoot", &run_header(run)->snapshot_root);
    if (run_header(run)->has_component_profile)
        emit_digest(out, "componentProfileDigest", &run_header(run)->component_profile);
    emit_key(out, "claims");
    claims_write(&run_header(run)->claims, out);
    withdrawals_emit(out, "claimsWithdrawn", &run->journal.withdrawals, row->entries);
    emit_int(out, "waitingMessages", row->sealed ? 0 : (int64_t)inbox_waiting_count(run));
    emit_open(out, "throttled", '{');
    for (uint32_t i = 0; i < run_names(run)->count; i++) {
        if (usage_throttled(run, i) > 0)
            emit_int(out, run_agent_name(run, i), usage_throttled(run, i));
    }
    emit_close(out, '}');
    emit_close(out, '}');
    request_add_header(call->request, "ETag", graph_etag(run, etag));
    call_reply(call, 200);
}

void post_heartbeat(struct call *call)
{
    if (call->request->body.len > 0)
        call_input(call, (const char *const[]){NULL});
    if (run_is_open(call->run, &call->problem) && watchdog_of(call->run) == NULL)
        problem_set(&call->problem, PROBLEM_INVALID_REQUEST,
                    "this run was made with no \"watchdog\"");
    if (call->problem.kind == PROBLEM_NONE)
        watchdog_beat(call->run);
    emit_open(&call->answer, NULL, '{');
    outages_emit(&call->answer, "outages", call->run);
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}

/* A seal waits for the entries of dead messages, and its answer for the live ones to be erased. */
struct seal {
    struct call *call;
    const char *subject;
    int64_t from_seq;
    struct act act;
    struct waiter waiter;
};

/* The seal stands even if the erasing is left to the run's next owner. */
static void answer_seal(struct waiter *waiter, bool erased)
{
    struct call *call = CONTAINER_OF(waiter, struct seal, waiter)->call;

    (void)erased;
    emit_open(&call->answer, NULL, '{');
    emit_end(&call->answer, run_row(call->run));
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}

/* An export that follows the answer has all of the content. */
static void await_content(struct waiter *waiter, bool erased)
{
    waiter->done = answer_seal;
    if (run_keeps(CONTAINER_OF(waiter, struct seal, waiter)->call->run))
        content_await(waiter);
    else
        answer_seal(waiter, erased);
}

static void write_seal(struct waiter *waiter, bool drained)
{
    struct seal *seal = CONTAINER_OF(waiter, struct seal, waiter);
    struct run *run = seal->call->run;

    if (!run_row(run)->sealed && !drained) {
        inbox_drain_failed(run, &seal->call->problem);
    } else if (!run_row(run)->sealed) {
        acts_record(run, seal->act, "Sealed the run.");
        run_seal(run, seal->subject, seal->from_seq);
        children_end_for_team(run_row(run));
        inbox_seal(run);
        run_wake_all(run);
    }
    waiter->done = await_content;
    inbox_await_drain(run, waiter);
}

void seal_run(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_BAD_RECEIPT};
    const cJSON *body = call->request->body.len > 0
                            ? call_input(call, WORDS("subject", "fromSeq", "authority", "reason"))
                            : NULL;
    const cJSON *subject = input_get(body, "subject");
    struct run *run = call->run;
    uint32_t agent = input_agent(in, subject, run_names(run));
    int64_t from_seq = input_int(in, input_get(body, "fromSeq"), 0, run_row(run)->entries - 1, -1);
    const struct act act = act_of_call(call, body, "seal");
    struct seal *seal;

    if (!input_ok(in)) {
        call_fail(call);
    } else if ((seal = call_keep(call, sizeof *seal, NULL)) != NULL) {
        *seal = (struct seal){call, subject != NULL ? run_agent_name(run, agent) : NULL, from_seq,
                              act, .waiter.done = write_seal};
        inbox_await_drain(run, &seal->waiter);
    }
}
