/* POST R/rollover. In one turn of the loop the run is sealed and its successor is queued from what
 * the run then holds, so both are in one commit. Requests that are under way wait until the
 * successor has been loaded, and then follow. */
#include "journal/emit.h"
#include "journal/store/stored.h"
#include "proxy/api/handlers.h"
#include "proxy/api/new_run.h"
#include "proxy/api/successor_graph.h"
#include "proxy/api/successor_settings.h"
#include "proxy/base/log.h"
#include "proxy/defence/watchdog.h"
#include "proxy/run/inbox_drain.h"
#include "proxy/run/members.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"
#include "proxy/run/succession.h"

#include <string.h>

struct rollover {
    struct call *call;
    int64_t run;
    const cJSON *body;
    cJSON *settings;
    struct new_run new_run;
    struct job job;
    struct waiter waiter;
    struct run_waiter load;
};

/* `next` is NULL when the rollover failed, or its successor could not be loaded. */
static void finish(struct rollover *rollover, struct run *next)
{
    struct call *call = rollover->call;
    struct run *old = call->run;

    succession_finish(old, next);
    if (next != NULL) {
        registry_hold(next);
        watchdog_inherit(next, old);
    }
    run_wake_all(old);
    /* A committed rollover succeeds, even if the old run has since been lost or deleted. */
    if (call->problem.kind == PROBLEM_NONE)
        request_reply(call->request, 201, JSON_MEDIA_TYPE, &call->answer);
    else
        call_fail(call);
}

static void loaded(struct run_waiter *waiter, struct run *next, const struct fault *fault)
{
    (void)fault;
    finish(CONTAINER_OF(waiter, struct rollover, load), next);
}

static void stored(struct waiter *waiter, bool committed)
{
    struct rollover *rollover = CONTAINER_OF(waiter, struct rollover, waiter);
    const struct run *next = &rollover->new_run.run;

    if (committed) {
        log_run(LOG_INFO, run_id(rollover->call->run), "rolled over into %s", run_id(next));
        rollover->load.done = loaded;
        registry_load(run_row(next), &rollover->load);
    } else {
        (void)!run_is_open(next, &rollover->call->problem);
        finish(rollover, NULL);
    }
}

/* The successor is not given the revoked tokens, so it cannot tell that one is taken. */
static void refuse_old_token(const struct rollover *rollover, struct input in,
                             const cJSON *settings)
{
    const char *text = cJSON_GetStringValue(input_get(settings, "token"));
    const struct digest digest = token_digest(text != NULL ? text : "");
    const struct token *token = tokens_find(rollover->call->run, &digest);

    if (token != NULL && token->revoked &&
        (token->role != ROLE_AGENT ||
         agent_stays(&rollover->new_run.run, rollover->call->run, token->agent)))
        problem_set(in.problem, in.invalid, "each agent needs a \"token\" of its own");
}

static void issue_newcomer_tokens(struct rollover *rollover, struct input in, struct buf *out)
{
    const cJSON *agents = input_get(rollover->settings, "agents");
    struct token token = {.role = ROLE_AGENT};
    cJSON *settings;

    emit_open(out, "tokens", '{');
    emit_open(out, "agents", '{');
    cJSON_ArrayForEach (settings, agents) {
        if (!names_find(run_names(rollover->call->run), settings->string, &token.agent) &&
            names_find(run_names(&rollover->new_run.run), settings->string, &token.agent)) {
            refuse_old_token(rollover, in, settings);
            new_run_issue_token(&rollover->new_run, in, token, settings, out);
        }
    }
    emit_close(out, '}');
    emit_close(out, '}');
}

/* Does all of the rollover that can be refused, and leaves the old run unchanged. */
static bool plan(struct rollover *rollover)
{
    struct call *call = rollover->call;
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const struct run *old = call->run;
    const struct header *header = &old->journal.header;
    struct new_run *new_run = &rollover->new_run;
    struct run *next = &new_run->run;
    const struct shaped_entry *shaped;
    struct finding finding;

    new_run_choose_id(&next->journal.queue.row, in.problem);
    successor_settings_name_team(rollover->settings, old, rollover->body, in);
    new_run_begin(new_run, rollover->settings,
                  header->has_snapshot_root ? &header->snapshot_root : NULL, in.problem);
    if (input_ok(in))
        successor_settings_update(rollover->settings, old, run_names(next), in);
    if (!input_ok(in) || !run_configure(next, rollover->settings, in.problem))
        return false;
    successor_graph_plan(next, old, (struct input){in.problem, PROBLEM_MALFORMED},
                         input_get(rollover->body, "edges"), &new_run->topology.edges);
    run_plan_inheritance(next, old, in.problem);
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "runId", run_id(next));
    members_emit(&call->answer, next);
    issue_newcomer_tokens(rollover, in, &call->answer);
    new_run_emit_warnings(new_run, &call->answer);
    emit_close(&call->answer, '}');
    new_run_keep_settings(new_run, rollover->settings);
    if (call->answer.failed)
        problem_no_memory(in.problem);
    if (input_ok(in) &&
        journal_check(&next->journal, &new_run->topology, &shaped, &finding) != RULE_NONE)
        problem_of_finding(in.problem, &finding);
    return input_ok(in);
}

static void queue_rollover(struct rollover *rollover)
{
    struct run *old = rollover->call->run, *next = &rollover->new_run.run;
    struct write_queue *ending = run_queue(old), *beginning = run_queue(next);

    beginning->row.predecessor = ending->row.key;
    beginning->row.owner = ending->row.owner;
    memcpy(beginning->row.alias, ending->row.alias, sizeof ending->row.alias);
    registry_forget_alias(old);
    run_seal(old, NULL, -1);
    if (new_run_queue(&rollover->new_run, &rollover->call->problem))
        run_inherit(next, old);
    if (ending->broken || beginning->broken || rollover->call->problem.kind != PROBLEM_NONE) {
        queue_break(ending);
        queue_break(beginning);
    }
    rollover->waiter.done = stored;
    queue_sync(beginning, &rollover->waiter);
}

static bool copy_settings(void *settings, const struct fact_key *key, const cJSON *value)
{
    (void)key;
    return (*(cJSON **)settings = cJSON_Duplicate(value, true)) != NULL;
}

static void read_settings(struct job *job, struct store *store)
{
    struct rollover *rollover = CONTAINER_OF(job, struct rollover, job);

    if (stored_objects(store, rollover->run, (struct fact_key){FACT_CONFIG, "", 0}, copy_settings,
                       &rollover->settings, &job->fault) &&
        rollover->settings == NULL)
        fault_set(&job->fault, FAULT_DAMAGED, "the run's stored settings are missing");
}

static void roll(struct waiter *waiter, bool drained)
{
    struct rollover *rollover = CONTAINER_OF(waiter, struct rollover, waiter);
    const struct job *job = &rollover->job;
    struct call *call = rollover->call;

    if (!drained)
        inbox_drain_failed(call->run, &call->problem);
    if (run_is_open(call->run, &call->problem) && job->fault.kind != FAULT_NONE)
        problem_of_fault(&call->problem, &job->fault);
    if (call->problem.kind == PROBLEM_NONE && plan(rollover))
        queue_rollover(rollover);
    else
        call_fail(call);
}

static void await_drain(struct job *job)
{
    struct rollover *rollover = CONTAINER_OF(job, struct rollover, job);

    rollover->waiter.done = roll;
    inbox_await_drain(rollover->call->run, &rollover->waiter);
}

static void clean_up(struct call *call)
{
    struct rollover *rollover = call->state;

    new_run_free(&rollover->new_run);
    cJSON_Delete(rollover->settings);
}

void roll_over(struct call *call)
{
    struct rollover *rollover = call_keep(call, sizeof *rollover, clean_up);

    if (rollover == NULL)
        return;
    rollover->call = call;
    rollover->run = run_row(call->run)->key;
    if (call->request->body.len > 0)
        rollover->body =
            call_input(call, WORDS("agents", "edges", "principal", "tools", "flow", "keep"));
    rollover->job = (struct job){.work = read_settings, .done = await_drain};
    if (call->problem.kind == PROBLEM_NONE)
        pools_submit(POOL_QUICK, &rollover->job);
    else
        call_fail(call);
}
