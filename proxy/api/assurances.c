/* R/assurances: making a decision or taking one in, and showing it. */
#include "proxy/api/assurances.h"

#include "journal/emit.h"
#include "journal/replay.h"
#include "proxy/api/handlers.h"
#include "proxy/run/pools.h"
#include "proxy/run/usage.h"

#include <string.h>

enum {
    MOST_OF_OPERATORS = 1024,
    MOST_OF_AGENTS = 256,
    MOST_OF_ONE_AGENT = 16,
    MOST_RUNS = 1000,
    AGENT_BODY_BYTES = 32 * 1024,
};

struct making {
    struct call *call;
    struct job job;
    uint32_t requester, target;
    const char *target_name;
    const cJSON *contract, *runs;
    struct run_row row; /* What is on disk of the call's own run. */
    struct assure_history history;
};

/* One stored journal on its way into the history. */
struct count {
    const struct making *making;
    struct journal journal;
    struct assure_tally tally;
};

static void emit_safeguard(struct call *call, const struct safeguard *safeguard, bool whole)
{
    const struct choice *choice = &safeguard->choice;
    struct buf *out = &call->answer;

    emit_open(out, NULL, '{');
    emit_string(out, "id", safeguard->id);
    emit_string(out, "type", safeguard_type_names[safeguard->type]);
    emit_string(out, "status", choice->made ? choice_status_names[choice->status] : "recommended");
    emit_bool(out, "binds", safeguard->binds);
    if (choice->made)
        emit_string(out, "decidedBy", choice->by_operator ? "operator" : "requester");
    if (whole && choice->made && (call_is_operators(call) || !choice->by_operator))
        emit_canonical(out, "parameters", choice->parameters);
    emit_close(out, '}');
}

void assurance_emit(struct call *call, const struct assurance *assurance, bool whole)
{
    struct buf *out = &call->answer;

    emit_open(out, NULL, '{');
    emit_string(out, "id", assurance->id);
    emit_string(out, "for", run_agent_name(call->run, assurance->requester));
    emit_string(out, "target", run_agent_name(call->run, assurance->target));
    emit_string(out, "postedBy", assurance->by_operator ? "operator" : "requester");
    emit_open(out, "safeguards", '[');
    for (size_t i = 0; i < assurance->count; i++)
        emit_safeguard(call, &assurance->safeguards[i], whole);
    emit_close(out, ']');
    if (whole)
        emit_canonical(out, "decision", assurance->decision);
    emit_close(out, '}');
}

bool call_within_agent_limits(struct call *call)
{
    return call_is_operators(call) ||
           (usage_allows_attempt(call->run, call->token->agent, &call->problem) &&
            (call->request->body.len <= AGENT_BODY_BYTES ||
             PROBLEM(&call->problem, PROBLEM_BODY_TOO_LARGE,
                     "an agent's body on this route is limited to %d bytes", AGENT_BODY_BYTES)));
}

static bool may_see(const struct call *call, const struct assurance *assurance)
{
    return call_is_operators(call) || assurance->requester == call->token->agent;
}

struct assurance *call_assurance(struct call *call)
{
    struct assurance *assurance = assurances_find(call->run, call->path.parameters[1]);

    if (assurance != NULL && may_see(call, assurance))
        return assurance;
    problem_set(&call->problem, PROBLEM_ASSURANCE_NOT_FOUND, "there is no decision \"%.200s\"",
                call->path.parameters[1]);
    return NULL;
}

void show_assurance(struct call *call)
{
    const struct assurance *assurance = call_assurance(call);

    if (assurance != NULL)
        assurance_emit(call, assurance, true);
    call_reply(call, 200);
}

void list_assurances(struct call *call)
{
    emit_open(&call->answer, NULL, '{');
    emit_open(&call->answer, "assurances", '[');
    for (const struct assurance *each = assurances_newest(call->run); each != NULL;
         each = each->older) {
        if (may_see(call, each))
            assurance_emit(call, each, false);
    }
    emit_close(&call->answer, ']');
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}

/* Agents have room of their own, so that they cannot take the operator's. */
static bool has_room(struct call *call)
{
    const bool by_operator = call_is_operators(call);
    size_t of_side = 0, own = 0;

    for (const struct assurance *each = assurances_newest(call->run); each != NULL;
         each = each->older) {
        of_side += each->by_operator == by_operator;
        own += !each->by_operator && each->requester == call->token->agent;
    }
    return (by_operator ? of_side < MOST_OF_OPERATORS
                        : of_side < MOST_OF_AGENTS && own < MOST_OF_ONE_AGENT) ||
           PROBLEM(&call->problem, PROBLEM_LIMIT_EXCEEDED,
                   "a run keeps %d decisions from operators and %d from agents, %d from each",
                   MOST_OF_OPERATORS, MOST_OF_AGENTS, MOST_OF_ONE_AGENT);
}

static bool may_add(struct call *call)
{
    return call->problem.kind == PROBLEM_NONE && token_is_valid(call->token, &call->problem) &&
           run_is_open(call->run, &call->problem) && has_room(call);
}

static void add(struct call *call, const cJSON *decision)
{
    const struct assurance *assurance = NULL;

    if (may_add(call))
        assurance =
            assurances_add(call->run, (struct input){&call->problem, PROBLEM_INVALID_REQUEST},
                           decision, call_is_operators(call));
    if (assurance != NULL) {
        assurance_emit(call, assurance, true);
        listeners_tell(run_watchers(call->run), NULL);
    }
    call_reply(call, 201);
}

static uint32_t read_requester(struct call *call, const cJSON *object, const char *member)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    uint32_t agent;

    if (!call_is_operators(call) && input_get(object, member) == NULL)
        return call->token->agent;
    agent = input_agent(in, input_need(in, object, member), run_names(call->run));
    if (!call_is_operators(call) && agent != call->token->agent)
        problem_set(in.problem, PROBLEM_FORBIDDEN, "an agent may post only its own decisions");
    return agent;
}

static bool count_entry(void *context, const struct shaped_entry *shaped, struct fault *fault)
{
    const struct entry *entry = &shaped->entry;
    struct count *count = context;

    /* The entries before a remediated restart were the work of another version. */
    if (entry->event == EVENT_RESTART && entry->remediated &&
        count->journal.queue.row.key == count->making->row.key &&
        entry->agent == count->making->target) {
        const bool isolated = count->tally.isolated;

        assure_tally_begin(&count->tally, &count->journal.header, count->making->target_name);
        count->tally.isolated = isolated;
    }
    return assure_tally_feed(&count->tally, shaped) || FAULT_NO_MEMORY(fault);
}

/* `counted` has the keys of the runs that were counted already, since one may be named twice. */
static bool count_run(struct making *making, struct store *store, const struct run_row *row,
                      struct buf *counted)
{
    struct fault *fault = &making->job.fault;
    struct count count = {.making = making};
    bool ok;

    for (size_t at = 0; at < counted->len; at += sizeof row->key) {
        if (memcmp(counted->data + at, &row->key, sizeof row->key) == 0)
            return true;
    }
    buf_add(counted, &row->key, sizeof row->key);
    if ((ok = replay_begin(&count.journal, store, row, row->entries, fault)))
        assure_tally_begin(&count.tally, &count.journal.header, making->target_name);
    ok = ok && replay_entries(&count.journal, store, row->entries, count_entry, &count, fault);
    if (ok)
        ok = assure_history_add(&making->history, &count.tally) || FAULT_NO_MEMORY(fault);
    assure_tally_free(&count.tally);
    journal_free(&count.journal);
    return ok && (!counted->failed || FAULT_NO_MEMORY(fault));
}

static void count_runs(struct job *job, struct store *store)
{
    struct making *making = CONTAINER_OF(job, struct making, job);
    struct buf counted = {0};
    bool ok = count_run(making, store, &making->row, &counted);
    struct run_row row;
    const cJSON *name;

    cJSON_ArrayForEach (name, making->runs)
        ok = ok && store_find_run(store, name->valuestring, &row, &job->fault) &&
             count_run(making, store, &row, &counted);
    buf_free(&counted);
}

/* The decision that this one reissues, or NULL. An agent cannot use up an operator's rounds. */
static const cJSON *find_prior(const struct making *making, const char *version)
{
    char hash[ASSURE_HASH_SIZE] = "";

    if (!assure_contract_hash(making->contract, hash))
        problem_no_memory(&making->call->problem);
    for (const struct assurance *each = assurances_newest(making->call->run); each != NULL;
         each = each->older) {
        if (each->requester != making->requester || each->target != making->target ||
            strcmp(each->contract_hash, hash) != 0 || strcmp(each->version, version) != 0)
            continue;
        return call_is_operators(making->call) && !each->by_operator &&
                       input_get(each->decision, "round")->valueint == ASSURE_MOST_ROUNDS
                   ? NULL
                   : each->decision;
    }
    return NULL;
}

static void counted(struct job *job)
{
    const struct making *making = CONTAINER_OF(job, struct making, job);
    struct call *call = making->call;
    const char *version = assurance_version_of(call->run, making->target);
    const struct assure_request request = {.target = making->target_name,
                                           .target_version = version,
                                           .requester =
                                               run_agent_name(call->run, making->requester),
                                           .contract = making->contract,
                                           .prior = find_prior(making, version),
                                           .now = journal_clock_ms() / 1000};
    cJSON *decision = NULL;
    struct buf text = {0};

    if (!call_is_operators(call))
        assurances_set_making(call->run, false);
    if (job->fault.kind != FAULT_NONE)
        problem_of_fault(&call->problem, &job->fault);
    else if (assure_write(&request, &making->history, &text, &call->problem))
        decision = input_parse(&text, &call->problem);
    add(call, decision);
    cJSON_Delete(decision);
    buf_free(&text);
}

static void make(struct call *call, const cJSON *body)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    struct making *making = call_keep(call, sizeof *making, NULL);
    struct run *run = call->run;

    if (making == NULL)
        return;
    making->requester = read_requester(call, body, "for");
    making->target = input_agent(in, input_need(in, body, "target"), run_names(run));
    making->contract = input_object(in, input_need(in, body, "contract"), NULL);
    making->runs = input_strings(in, input_get(body, "runs"));
    if (making->runs != NULL && call->token->role != ROLE_ADMIN)
        problem_set(in.problem, PROBLEM_FORBIDDEN, "\"runs\" needs the admin token");
    if (cJSON_GetArraySize(making->runs) > MOST_RUNS)
        problem_set(in.problem, PROBLEM_LIMIT_EXCEEDED, "\"runs\" names at most %d", MOST_RUNS);
    if (!call_is_operators(call) && assurances_is_making(run))
        problem_set(in.problem, PROBLEM_THROTTLED,
                    "a decision is being made for an agent of this run: try again after it");
    if (!may_add(call)) {
        call_fail(call);
        return;
    }
    if (!call_is_operators(call))
        assurances_set_making(run, true);
    making->call = call;
    making->target_name = run_agent_name(run, making->target);
    making->row = run->journal.queue.committed;
    making->job = (struct job){.work = count_runs, .done = counted};
    pools_submit(POOL_EXPORTS, &making->job);
}

void post_assurance(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *body, *decision;

    if (!call_within_agent_limits(call)) {
        call_fail(call);
        return;
    }
    body = call_input(call, WORDS("target", "for", "contract", "runs", "decision"));
    if ((decision = input_get(body, "decision")) == NULL) {
        make(call, body);
        return;
    }
    input_object(in, body, WORDS("decision"));
    if (assure_validate(decision, in.problem))
        read_requester(call, decision, "generatedForAgentId");
    add(call, decision);
}
