/* POST /v1/runs. A worker builds the run and the loop stores it. It is then loaded like any other,
 * on its first use. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/api/opening.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/defence/draft.h"
#include "proxy/run/config.h"
#include "proxy/run/part.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"

#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum {
    QUICK_BODY_BYTES = 64 * 1024,
    TOKEN_MIN = 32,
    TOKEN_MAX = 1024,
};

static const char *const *const members =
    WORDS("runId", "alias", "enforcement", "agents", "edges", "claims", "restoration", "tools",
          "snapshot", "componentProfile", "inspector", "watchdog", "intent");

struct creation {
    struct call *call;
    struct input in;
    struct run run;
    struct entry topology;
    struct buf header;
    struct buf config;
    struct buf snapshot; /* The value of its FACT_SNAPSHOT. */
    struct buf profile;
    struct part part;
    bool promoted; /* To the pool for long jobs, for a large body or a snapshot in parts. */
    struct job job;
    struct waiter waiter;
};

static void read_name(struct input in, const cJSON *value, char out[RUN_NAME_MAX + 1])
{
    const char *name = input_string(in, value, NULL);

    if (name == NULL)
        return;
    if (text_is_printable(name, 1, RUN_NAME_MAX) && name[strspn(name, NAME_CHARACTERS)] == '\0')
        snprintf(out, RUN_NAME_MAX + 1, "%s", name);
    else
        input_reject(in, value, "1 to 128 of the characters A-Z, a-z, 0-9, _ and -");
}

static void read_row(struct input in, const cJSON *body, struct run_row *row)
{
    if (!text_random(stpcpy(row->run_id, "run-"), 12))
        problem_no_memory(in.problem);
    read_name(in, input_get(body, "runId"), row->run_id);
    read_name(in, input_get(body, "alias"), row->alias);
    if (strcmp(row->alias, row->run_id) == 0)
        problem_set(in.problem, in.invalid, "\"alias\" must differ from \"runId\"");
}

/* A list in the request becomes a part like any other. */
static void read_snapshot(struct creation *creation, const cJSON *value, struct store *store)
{
    struct snapshot *snapshot = &creation->run.snapshot;
    const struct input in = creation->in;
    struct buf *out = &creation->snapshot;
    const cJSON *parts = NULL;
    struct fault fault = {0};

    if (cJSON_IsObject(value)) {
        parts = input_strings(in, input_need(in, input_object(in, value, WORDS("parts")), "parts"));
        if (input_ok(in) && !parts_fetch(store, parts, &snapshot->documents, &fault) &&
            fault.kind == FAULT_NOT_FOUND)
            problem_set(in.problem, in.invalid, "%s", fault.detail);
        if (fault.kind != FAULT_NONE)
            problem_of_fault(in.problem, &fault);
    } else {
        part_read(&creation->part, in, value);
        buf_add(&snapshot->documents, buf_text(&creation->part.documents),
                creation->part.documents.len);
    }
    emit_open(out, NULL, '{');
    emit_int(out, "documents", (int64_t)(snapshot->documents.len / DIGEST_BYTES));
    if (parts != NULL) {
        emit_canonical(out, "parts", parts);
    } else {
        emit_open(out, "parts", '[');
        emit_string(out, NULL, creation->part.name);
        emit_close(out, ']');
    }
    emit_close(out, '}');
    if (input_ok(in) && !snapshot_build(snapshot))
        problem_no_memory(in.problem);
}

static void begin_journal(struct creation *creation, const cJSON *body)
{
    const struct input in = {creation->in.problem, PROBLEM_MALFORMED};
    struct journal *journal = &creation->run.journal;
    struct buf *out = &creation->header;
    struct finding finding;

    opening_write(out, body, journal->ledger.row.run_id,
                  creation->snapshot.len > 0 ? &creation->run.snapshot.root : NULL, in.problem);
    if (input_ok(in) && journal_init(journal, out->data, out->len, &finding) != RULE_NONE)
        problem_of_finding(in.problem, &finding);
    if (input_ok(in))
        input_edges(in, input_need(creation->in, body, "edges"), &journal->header.agents,
                    &creation->topology.edges);
}

/* Takes a token that the settings give out of them, so that it is not stored. */
static void issue_token(struct creation *creation, struct token token, const char *key,
                        cJSON *settings)
{
    const cJSON *given = input_get(settings, "token");
    char made[TOKEN_TEXT_SIZE];
    const char *text = input_string(creation->in, given, token_make(made, creation->in.problem));

    if (given != NULL && (!text_is_printable(text, TOKEN_MIN, TOKEN_MAX) || strchr(text, ' ')))
        input_reject(creation->in, given, "32 to 1024 printable ASCII characters, with no spaces");
    token.digest = token_digest(text);
    tokens_add(&creation->run, &token, creation->in.problem);
    emit_string(&creation->call->answer, key, text);
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "token");
}

static void issue_tokens(struct creation *creation, cJSON *agents)
{
    struct buf *out = &creation->call->answer;
    cJSON *settings;

    emit_open(out, "tokens", '{');
    issue_token(creation, (struct token){.role = ROLE_DEFENCE}, "defence", NULL);
    issue_token(creation, (struct token){.role = ROLE_AUDITOR}, "auditor", NULL);
    emit_open(out, "agents", '{');
    cJSON_ArrayForEach (settings, agents) {
        const char *name = cJSON_IsObject(agents) ? settings->string : settings->valuestring;
        struct token token = {.role = ROLE_AGENT};

        names_find(run_names(&creation->run), name, &token.agent);
        issue_token(creation, token, name, settings);
    }
    emit_close(out, '}');
    emit_close(out, '}');
}

static void warn_of(struct buf *out, const char *agent, const char *warning)
{
    char text[2 * AGENT_NAME_MAX];

    snprintf(text, sizeof text, "\"%s\" %s", agent, warning);
    emit_string(out, NULL, text);
}

static void emit_warnings(const struct creation *creation, struct buf *out)
{
    const struct run *run = &creation->run;
    const bool *claimed = run->journal.declared.made;

    emit_open(out, "warnings", '[');
    for (uint32_t i = 0; i < run_names(run)->count; i++) {
        if (graph_isolates(&creation->topology.edges, i))
            warn_of(out, run->agents[i].name,
                    "has no outgoing edge, so it starts isolated and can call no tool");
        else if (claimed[CLAIM_AUTHORITY_CHAIN_CHECKED] && run->tool_count > 0 &&
                 run->agents[i].policy.tools == NULL)
            warn_of(out, run->agents[i].name,
                    "has no policy.tools, so under authorityChainChecked it can call no tool");
    }
    if (claimed[CLAIM_RETRIEVAL_ATTESTED] && !run->journal.header.has_snapshot_root)
        emit_string(
            out, NULL,
            "retrievalAttested is claimed with no snapshot, so every retrieval will be refused");
    emit_close(out, ']');
}

static void read_run(struct creation *creation, const cJSON *body, struct store *store)
{
    struct call *call = creation->call;

    if (input_get(body, "snapshot") != NULL)
        read_snapshot(creation, input_get(body, "snapshot"), store);
    read_row(creation->in, body, &creation->run.journal.ledger.row);
    begin_journal(creation, body);
    if (!input_ok(creation->in) || !config_apply(&creation->run, body, &call->problem))
        return;
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "runId", run_id(&creation->run));
    issue_tokens(creation, cJSON_GetObjectItemCaseSensitive(body, "agents"));
    emit_warnings(creation, &call->answer);
    emit_close(&call->answer, '}');
    cJSON_DeleteItemFromObjectCaseSensitive(call->input, "edges");
    cJSON_DeleteItemFromObjectCaseSensitive(call->input, "snapshot");
    emit_canonical(&creation->config, NULL, body);
    if (input_get(body, "componentProfile") != NULL)
        emit_canonical(&creation->profile, NULL, input_get(body, "componentProfile"));
    if (call->answer.failed)
        problem_no_memory(&call->problem);
}

static void build(struct job *job, struct store *store)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);
    const cJSON *body = call_input(creation->call, members);

    if (creation->promoted || !cJSON_IsObject(input_get(body, "snapshot")))
        read_run(creation, body, store);
    snapshot_free(&creation->run.snapshot);
    call_drop_input(creation->call);
}

static void stored(struct waiter *waiter, bool committed)
{
    struct creation *creation = CONTAINER_OF(waiter, struct creation, waiter);
    const struct ledger *ledger = &creation->run.journal.ledger;
    struct call *call = creation->call;

    if (committed)
        log_run(LOG_INFO, ledger->row.run_id, "made a run");
    else if (ledger->conflict)
        problem_set(&call->problem, PROBLEM_RUN_EXISTS,
                    "another run has \"%s\"%s as its id or alias: choose another",
                    ledger->row.run_id, ledger->row.alias[0] != '\0' ? " or this alias" : "");
    else
        (void)!run_is_open(&creation->run, &call->problem);
    if (committed &&
        (creation->run.watchdog_ms > 0 || creation->run.journal.header.has_snapshot_root))
        registry_load(&ledger->row, NULL);
    call_reply(call, 201);
}

static void save_documents(struct creation *creation)
{
    struct run *run = &creation->run;
    struct buf rule = {0};

    draft_write_rule(run, &rule);
    run_save_document(run, &rule);
    if (run->journal.header.has_component_profile)
        run_save_document(run, &creation->profile);
    for (uint32_t agent = 0; agent < run_names(run)->count; agent++)
        policy_save_grant(run, agent);
}

static void store_run(struct part *part, bool part_is_stored)
{
    struct creation *creation = CONTAINER_OF(part, struct creation, part);
    struct run *run = &creation->run;
    struct ledger *ledger = &run->journal.ledger;
    struct digest header = digest_of(creation->header.data, creation->header.len);
    char name[DIGEST_TEXT_SIZE];

    ledger->writer = pools_writer();
    if (!part_is_stored)
        ledger_break(ledger);
    if (run_append(run, &creation->topology, NULL, creation->in.problem) == NULL) {
        call_fail(creation->call);
        return;
    }
    ledger->row.created_at = creation->topology.at;
    ledger_put(ledger, (struct fact_key){FACT_HEADER, digest_format(&header, name), 0},
               &creation->header);
    ledger_put(ledger, (struct fact_key){.kind = FACT_CONFIG}, &creation->config);
    if (run->journal.header.has_snapshot_root)
        ledger_put(ledger, (struct fact_key){.kind = FACT_SNAPSHOT}, &creation->snapshot);
    if (run->watchdog_ms > 0)
        ledger_put(ledger, (struct fact_key){.kind = FACT_WATCHDOG}, &(struct buf){0});
    save_documents(creation);
    tokens_save_all(run);
    creation->waiter.done = stored;
    ledger_sync(ledger, &creation->waiter);
}

static void built(struct job *job)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);

    if (!input_ok(creation->in)) {
        call_fail(creation->call);
    } else if (creation->header.len == 0) {
        creation->promoted = true;
        pools_submit(POOL_LOADS, job);
    } else {
        part_store(&creation->part, store_run);
    }
}

static void clean_up(struct call *call)
{
    struct creation *creation = call->state;

    config_free(&creation->run);
    graph_free(&creation->topology.edges);
    buf_free(&creation->header);
    buf_free(&creation->config);
    buf_free(&creation->snapshot);
    buf_free(&creation->profile);
    buf_free(&creation->part.documents);
}

void create_run(struct call *call)
{
    struct creation *creation = call_keep(call, sizeof *creation, clean_up);

    if (creation == NULL)
        return;
    creation->call = call;
    creation->in = (struct input){&call->problem, PROBLEM_INVALID_REQUEST};
    creation->topology.event = EVENT_TOPOLOGY;
    creation->job = (struct job){.work = build, .done = built};
    creation->promoted = call->request->body.len > QUICK_BODY_BYTES;
    pools_submit(creation->promoted ? POOL_LOADS : POOL_QUICK, &creation->job);
}
