/* POST /v1/runs. A worker builds the run and the loop stores it. It is then loaded like any other,
 * on its first use. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/base/limits.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/run/config.h"
#include "proxy/run/pools.h"

#include <stdlib.h>
#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum {
    QUICK_BODY_BYTES = 64 * 1024,
    AGENT_NAME_MAX = 128,
    TOKEN_MIN = 32,
    TOKEN_MAX = 1024,
};

static const char *const *const members =
    WORDS("runId", "alias", "enforcement", "agents", "edges", "claims", "restoration");

struct creation {
    struct call *call;
    struct input in;
    struct run run;
    struct entry topology;
    struct buf header;
    struct buf config;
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

/* HTTP drops the spaces around a header's value, and Cordon-Sender must still tell agents apart. */
static int compare_trimmed(const void *a, const void *b)
{
    const char *names[] = {*(const char *const *)a, *(const char *const *)b};
    size_t lens[2];

    for (size_t i = 0; i < 2; i++) {
        names[i] += strspn(names[i], " ");
        for (lens[i] = strlen(names[i]); lens[i] > 0 && names[i][lens[i] - 1] == ' ';)
            lens[i]--;
    }
    return lens[0] != lens[1] ? (lens[0] < lens[1] ? -1 : 1) : memcmp(names[0], names[1], lens[0]);
}

static void emit_agent_names(struct input in, const cJSON *agents, struct buf *out)
{
    size_t count = (size_t)cJSON_GetArraySize(agents), at = 0;
    const char **names;
    const cJSON *agent;

    if (!cJSON_IsObject(agents))
        input_strings(in, agents);
    if (count > limits.agents)
        problem_set(in.problem, PROBLEM_LIMIT_EXCEEDED,
                    "the run has %zu agents, over the limit of %zu (--max-agents)", count,
                    limits.agents);
    if (!input_ok(in) || (names = calloc(count + 1, sizeof *names)) == NULL) {
        problem_no_memory(in.problem);
        return;
    }
    cJSON_ArrayForEach (agent, agents)
        names[at++] = cJSON_IsObject(agents) ? agent->string : agent->valuestring;
    qsort(names, count, sizeof *names, compare_trimmed);
    for (at = 0; at < count; at++) {
        if (!text_is_printable(names[at], 1, AGENT_NAME_MAX))
            problem_set(in.problem, in.invalid,
                        "the agent name \"%.140s\" is not 1 to 128 printable ASCII characters",
                        names[at]);
        else if (at > 0 && compare_trimmed(&names[at], &names[at - 1]) == 0)
            problem_set(in.problem, in.invalid,
                        "the agent \"%s\" is listed twice (spaces around a name do not count)",
                        names[at]);
    }
    qsort(names, count, sizeof *names, text_compare);
    emit_open(out, "agents", '[');
    for (at = 0; at < count; at++)
        emit_string(out, NULL, names[at]);
    emit_close(out, ']');
    free(names);
}

static void emit_claims(struct input in, const cJSON *value, struct buf *out)
{
    const char *names[CLAIM_COUNT + 1] = {0};
    const cJSON *claims;

    for (int claim = 0; claim < CLAIM_COUNT; claim++)
        names[claim] = claim_name(claim);
    claims = input_object(in, value, names);
    emit_open(out, "claims", '{');
    for (int claim = 0; claim < CLAIM_COUNT; claim++) {
        if ((value = input_get(claims, names[claim])) == NULL)
            continue;
        if (claim == CLAIM_RESPONSE_BOUND_SECONDS)
            emit_int(out, names[claim], input_int(in, value, 0, INPUT_INT_MAX, 0));
        else
            emit_bool(out, names[claim], input_bool(in, value, false));
    }
    emit_close(out, '}');
}

static void begin_journal(struct creation *creation, const cJSON *body)
{
    static const char fields[] = "[\"body\",\"receiver\",\"sender\",\"seq\"]";
    const struct input in = {creation->in.problem, PROBLEM_MALFORMED};
    const char *const *enforcements = WORDS("enforced", "advisory");
    struct journal *journal = &creation->run.journal;
    struct buf *out = &creation->header;
    struct finding finding;

    emit_open(out, NULL, '{');
    emit_agent_names(in, input_need(creation->in, body, "agents"), out);
    emit_claims(in, input_get(body, "claims"), out);
    emit_string(out, "contractId", JOURNAL_CONTRACT_ID);
    emit_string(out, "enforcement",
                enforcements[input_word(in, input_get(body, "enforcement"), enforcements, 0)]);
    emit_raw(out, "messageFields", fields, sizeof fields - 1);
    emit_string(out, "runId", journal->ledger.row.run_id);
    emit_close(out, '}');
    if (out->failed)
        problem_no_memory(in.problem);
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

static void emit_warnings(const struct creation *creation, struct buf *out)
{
    const struct names *agents = run_names(&creation->run);
    char warning[AGENT_NAME_MAX + 96];

    emit_open(out, "warnings", '[');
    for (uint32_t agent = 0; agent < agents->count; agent++) {
        if (!graph_isolates(&creation->topology.edges, agent))
            continue;
        snprintf(warning, sizeof warning,
                 "\"%s\" has no outgoing edge, so it starts isolated and can call no tool",
                 agents->items[agent]);
        emit_string(out, NULL, warning);
    }
    emit_close(out, ']');
}

static void build(struct job *job, struct store *store)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);
    struct call *call = creation->call;
    const cJSON *body = call_input(call, members);

    (void)store;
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
    emit_canonical(&creation->config, NULL, body);
    if (call->answer.failed)
        problem_no_memory(&call->problem);
}

static void stored(struct waiter *waiter, bool committed)
{
    struct creation *creation = CONTAINER_OF(waiter, struct creation, waiter);
    const struct ledger *ledger = &creation->run.journal.ledger;
    struct call *call = creation->call;

    if (committed)
        log_line(LOG_INFO, "run %s: made", ledger->row.run_id);
    else if (ledger->conflict)
        problem_set(&call->problem, PROBLEM_RUN_EXISTS,
                    "another run has \"%s\"%s as its id or alias: choose another",
                    ledger->row.run_id, ledger->row.alias[0] != '\0' ? " or this alias" : "");
    else
        (void)!run_is_open(&creation->run, &call->problem);
    call_reply(call, 201);
}

static void built(struct job *job)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);
    struct run *run = &creation->run;
    struct ledger *ledger = &run->journal.ledger;

    ledger->writer = pools_writer();
    if (!input_ok(creation->in) ||
        run_append(run, &creation->topology, NULL, creation->in.problem) == NULL) {
        call_fail(creation->call);
        return;
    }
    ledger->row.created_at = creation->topology.at;
    ledger_put(ledger, (struct fact_key){.kind = FACT_HEADER}, &creation->header);
    ledger_put(ledger, (struct fact_key){.kind = FACT_CONFIG}, &creation->config);
    tokens_save_all(run);
    creation->waiter.done = stored;
    ledger_sync(ledger, &creation->waiter);
}

static void clean_up(struct call *call)
{
    struct creation *creation = call->state;

    config_free(&creation->run);
    graph_free(&creation->topology.edges);
    buf_free(&creation->header);
    buf_free(&creation->config);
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
    pools_submit(call->request->body.len <= QUICK_BODY_BYTES ? POOL_QUICK : POOL_LOADS,
                 &creation->job);
}
