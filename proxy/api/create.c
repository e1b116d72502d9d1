/* POST /v1/runs. A worker builds the run and the loop stores it. It is then loaded like any other,
 * on its first use. */
#include "proxy/api/create.h"

#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/api/new_run.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/intent/intent.h"
#include "proxy/run/members.h"
#include "proxy/run/monitors.h"
#include "proxy/run/part.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"
#include "proxy/run/snapshot.h"
#include "proxy/run/unused_parts.h"

#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

enum {
    QUICK_BODY_BYTES = 64 * 1024
};

static const char *const *const members =
    WORDS("runId", "alias", "enforcement", "agents", "edges", "claims", "restoration", "tools",
          "snapshot", "componentProfile", "inspector", "watchdog", "intent", "principal", "flow",
          "keep", "actions");

struct creation {
    struct call *call;
    struct input in;
    struct new_run new_run;
    struct buf snapshot; /* The value of its FACT_SNAPSHOT. */
    struct digest snapshot_root;
    struct part part;
    bool promoted;  /* It runs in the pool for long jobs: its body or snapshot is large. */
    bool rehearsed; /* It is only checked, away from any store. */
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
    new_run_choose_id(row, in.problem);
    read_name(in, input_get(body, "runId"), row->run_id);
    read_name(in, input_get(body, "alias"), row->alias);
    if (strcmp(row->alias, row->run_id) == 0)
        problem_set(in.problem, in.invalid, "\"alias\" must differ from \"runId\"");
}

/* A list in the request becomes a part like any other. */
static void read_snapshot(struct creation *creation, const cJSON *value, struct store *store)
{
    struct buf documents = {0};
    const struct input in = creation->in;
    struct buf *out = &creation->snapshot;
    const cJSON *parts = NULL;
    struct fault fault = {0};

    if (cJSON_IsObject(value)) {
        parts = input_strings(in, input_need(in, input_object(in, value, WORDS("parts")), "parts"));
        if (input_ok(in) && !creation->rehearsed &&
            !(parts_admit(store, parts, &fault) && parts_fetch(store, parts, &documents, &fault)) &&
            fault.kind == FAULT_NOT_FOUND)
            problem_set(in.problem, in.invalid, "%s", fault.detail);
        if (fault.kind != FAULT_NONE)
            problem_of_fault(in.problem, &fault);
    } else {
        part_read(&creation->part, in, value);
        buf_add(&documents, buf_text(&creation->part.documents), creation->part.documents.len);
    }
    emit_open(out, NULL, '{');
    emit_int(out, "documents", (int64_t)(documents.len / DIGEST_BYTES));
    if (parts != NULL) {
        emit_canonical(out, "parts", parts);
    } else {
        emit_open(out, "parts", '[');
        emit_string(out, NULL, creation->part.name);
        emit_close(out, ']');
    }
    emit_close(out, '}');
    if (input_ok(in) && !snapshot_root_of(&documents, &creation->snapshot_root))
        problem_no_memory(in.problem);
    buf_free(&documents);
}

static void issue_tokens(struct creation *creation, cJSON *agents)
{
    const struct input in = creation->in;
    struct new_run *new_run = &creation->new_run;
    struct buf *out = &creation->call->answer;
    cJSON *settings;

    emit_open(out, "tokens", '{');
    new_run_issue_token(new_run, in, (struct token){.role = ROLE_DEFENCE}, NULL, out);
    new_run_issue_token(new_run, in, (struct token){.role = ROLE_AUDITOR}, NULL, out);
    emit_open(out, "agents", '{');
    cJSON_ArrayForEach (settings, agents) {
        const char *name = cJSON_IsObject(agents) ? settings->string : settings->valuestring;
        struct token token = {.role = ROLE_AGENT};

        names_find(run_names(&creation->new_run.run), name, &token.agent);
        new_run_issue_token(new_run, in, token, settings, out);
    }
    emit_close(out, '}');
    emit_close(out, '}');
}

static void read_run(struct creation *creation, const cJSON *body, struct store *store)
{
    struct graph *edges = &creation->new_run.topology.edges;
    struct call *call = creation->call;

    if (input_get(body, "snapshot") != NULL)
        read_snapshot(creation, input_get(body, "snapshot"), store);
    read_row(creation->in, body, &creation->new_run.run.journal.queue.row);
    settings_list_principal(call->input, &call->problem);
    new_run_begin(&creation->new_run, body,
                  creation->snapshot.len > 0 ? &creation->snapshot_root : NULL, &call->problem);
    if (input_ok(creation->in))
        input_edges((struct input){&call->problem, PROBLEM_MALFORMED},
                    input_need(creation->in, body, "edges"), run_names(&creation->new_run.run),
                    edges);
    if (!input_ok(creation->in) || !run_configure(&creation->new_run.run, body, &call->problem))
        return;
    members_add_links(&creation->new_run.run, edges);
    input_edges_fit(creation->in, edges->count);
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "runId", run_id(&creation->new_run.run));
    members_emit(&call->answer, &creation->new_run.run);
    issue_tokens(creation, cJSON_GetObjectItemCaseSensitive(body, "agents"));
    new_run_emit_warnings(&creation->new_run, &call->answer);
    emit_close(&call->answer, '}');
    cJSON_DeleteItemFromObjectCaseSensitive(call->input, "edges");
    cJSON_DeleteItemFromObjectCaseSensitive(call->input, "snapshot");
    new_run_keep_settings(&creation->new_run, body);
    if (call->answer.failed || edges->failed)
        problem_no_memory(&call->problem);
}

static void build(struct job *job, struct store *store)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);
    const cJSON *body = call_input(creation->call, members);

    if (creation->promoted || !cJSON_IsObject(input_get(body, "snapshot")))
        read_run(creation, body, store);
    call_drop_input(creation->call);
}

static void stored(struct waiter *waiter, bool committed)
{
    struct creation *creation = CONTAINER_OF(waiter, struct creation, waiter);
    const struct write_queue *queue = &creation->new_run.run.journal.queue;
    struct call *call = creation->call;

    if (committed)
        log_run(LOG_INFO, queue->row.run_id, "made a run");
    else if (queue->conflict)
        problem_set(&call->problem, PROBLEM_RUN_EXISTS,
                    "another run has \"%s\"%s as its id or alias: choose another",
                    queue->row.run_id, queue->row.alias[0] != '\0' ? " or this alias" : "");
    else
        (void)!run_is_open(&creation->new_run.run, &call->problem);
    if (committed && (watchdog_of(&creation->new_run.run) != NULL ||
                      run_header(&creation->new_run.run)->has_snapshot_root))
        registry_load(&queue->row, NULL);
    call_reply(call, 201);
}

static void store_run(struct part *part, bool part_is_stored)
{
    struct creation *creation = CONTAINER_OF(part, struct creation, part);
    struct run *run = &creation->new_run.run;
    struct write_queue *queue = run_queue(run);

    if (!part_is_stored)
        queue_break(queue);
    if (!new_run_queue(&creation->new_run, creation->in.problem)) {
        call_fail(creation->call);
        return;
    }
    unused_parts_keep(&creation->snapshot);
    if (run_header(run)->has_snapshot_root)
        queue_put(queue, (struct fact_key){.kind = FACT_SNAPSHOT}, &creation->snapshot);
    creation->waiter.done = stored;
    queue_sync(queue, &creation->waiter);
}

static void built(struct job *job)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);

    if (!input_ok(creation->in)) {
        call_fail(creation->call);
    } else if (creation->new_run.header.len == 0) {
        creation->promoted = true;
        pools_submit(POOL_LOADS, job);
    } else {
        part_store(&creation->part, store_run);
    }
}

static void clean_up(struct call *call)
{
    struct creation *creation = call->state;

    buf_free(&creation->snapshot);
    new_run_free(&creation->new_run);
    buf_free(&creation->part.documents);
}

void create_run(struct call *call)
{
    struct creation *creation = call_keep(call, sizeof *creation, clean_up);

    if (creation == NULL)
        return;
    creation->call = call;
    creation->in = (struct input){&call->problem, PROBLEM_INVALID_REQUEST};
    creation->job = (struct job){.work = build, .done = built};
    creation->promoted = call->request->body.len > QUICK_BODY_BYTES;
    pools_submit(creation->promoted ? POOL_LOADS : POOL_QUICK, &creation->job);
}

cJSON *create_rehearse(const cJSON *settings, const cJSON *intents, struct problem *problem)
{
    struct call call = {.input = cJSON_Duplicate(settings, true)};
    const struct input in = {&call.problem, PROBLEM_INVALID_REQUEST};
    struct creation creation = {.call = &call, .in = in, .rehearsed = true};
    const struct run *run = &creation.new_run.run;
    cJSON *answer = NULL, *warnings;
    const cJSON *terms;

    if (call.input == NULL)
        problem_no_memory(in.problem);
    read_run(&creation, input_object(in, call.input, members), NULL);
    intents = input_object(in, intents, NULL);
    cJSON_ArrayForEach (terms, intents) {
        const cJSON name = {
            .type = cJSON_String, .valuestring = terms->string, .valueint = terms->valueint};
        const uint32_t agent = input_ok(in) ? input_agent(in, &name, run_names(run)) : 0;

        if (input_ok(in) && member_can_have(run, agent, "an intent", in.problem))
            intent_check(in, terms);
    }
    if (input_ok(in) && (answer = cJSON_Parse(buf_text(&call.answer))) == NULL)
        problem_no_memory(in.problem);
    warnings = cJSON_DetachItemFromObjectCaseSensitive(answer, "warnings");
    *problem = call.problem;
    cJSON_Delete(answer);
    call.state = &creation;
    clean_up(&call);
    call_drop_input(&call);
    buf_free(&call.answer);
    return warnings;
}
