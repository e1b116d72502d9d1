/* POST /v1/runs. A worker builds the run and the loop stores it. It is then loaded like any other,
 * on its first use. */
#include "proxy/api/create.h"

#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/api/new_run.h"
#include "proxy/api/new_snapshot.h"
#include "proxy/base/log.h"
#include "proxy/base/text.h"
#include "proxy/intent/intent.h"
#include "proxy/run/intents.h"
#include "proxy/run/members.h"
#include "proxy/run/monitors.h"
#include "proxy/run/pools.h"
#include "proxy/run/registry.h"
#include "proxy/run/retention.h"

#include <string.h>

#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

struct creation {
    struct call *call;
    struct input in;
    struct new_run new_run;
    struct new_snapshot snapshot;
    cJSON *intents; /* The request's, or NULL. */
    bool dry_run;
    bool promoted; /* It runs in the pool for long jobs: its body or snapshot is large. */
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
    retention_check_alias(in, body, row);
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
        new_snapshot_read(&creation->snapshot, creation->in, input_get(body, "snapshot"), store);
    read_row(creation->in, body, &creation->new_run.run.journal.queue.row);
    settings_list_principal(call->input, &call->problem);
    new_run_begin(&creation->new_run, body, new_snapshot_root(&creation->snapshot), &call->problem);
    if (input_ok(creation->in))
        input_edges((struct input){&call->problem, PROBLEM_MALFORMED},
                    input_need(creation->in, body, "edges"), run_names(&creation->new_run.run),
                    edges);
    if (!input_ok(creation->in) || !run_configure(&creation->new_run.run, body, &call->problem))
        return;
    new_run_check_intents(&creation->new_run, creation->in, input_get(body, "intents"));
    members_add_links(&creation->new_run.run, edges);
    input_edges_fit(creation->in, edges->count);
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "runId", run_id(&creation->new_run.run));
    members_emit(&call->answer, &creation->new_run.run);
    issue_tokens(creation, cJSON_GetObjectItemCaseSensitive(body, "agents"));
    if (creation->dry_run) {
        buf_clear(&call->answer);
        emit_open(&call->answer, NULL, '{');
        emit_bool(&call->answer, "dryRun", true);
    }
    new_run_emit_warnings(&creation->new_run, &call->answer);
    emit_close(&call->answer, '}');
    cJSON_DeleteItemFromObjectCaseSensitive(call->input, "edges");
    cJSON_DeleteItemFromObjectCaseSensitive(call->input, "snapshot");
    new_run_keep_settings(&creation->new_run, body);
    creation->intents = cJSON_DetachItemFromObjectCaseSensitive(call->input, "intents");
    if (call->answer.failed || edges->failed)
        problem_no_memory(&call->problem);
}

static void build(struct job *job, struct store *store)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);
    const cJSON *body = call_input(creation->call, WORDS("runId", RUN_SETTINGS));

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
    if (committed)
        retention_note_run(&creation->new_run.run);
    if (committed && (watchdog_of(&creation->new_run.run) != NULL ||
                      run_header(&creation->new_run.run)->has_snapshot_root))
        registry_load(&queue->row, NULL);
    call_reply(call, 201);
}

static void store_run(struct part *part, bool part_is_stored)
{
    struct creation *creation = CONTAINER_OF(part, struct creation, snapshot.part);
    struct run *run = &creation->new_run.run;
    struct write_queue *queue = run_queue(run);
    const cJSON *terms;
    uint32_t agent;

    if (!part_is_stored)
        queue_break(queue);
    if (!new_run_queue(&creation->new_run, creation->in.problem)) {
        call_fail(creation->call);
        return;
    }
    new_snapshot_queue(&creation->snapshot, run);
    cJSON_ArrayForEach (terms, creation->intents) {
        if (names_find(run_names(run), terms->string, &agent))
            intent_put(intents_of(run), agent, creation->in, terms);
    }
    if (!input_ok(creation->in))
        queue_break(queue);
    creation->waiter.done = stored;
    queue_sync(queue, &creation->waiter);
}

/* The first entry is judged as it would be if it were written. */
static void answer_dry_run(struct creation *creation)
{
    struct new_run *new_run = &creation->new_run;
    const struct shaped_entry *shaped;
    struct finding finding;

    if (journal_check(&new_run->run.journal, &new_run->topology, &shaped, &finding) != RULE_NONE)
        problem_of_finding(creation->in.problem, &finding);
    call_reply(creation->call, 200);
}

static void built(struct job *job)
{
    struct creation *creation = CONTAINER_OF(job, struct creation, job);

    if (!input_ok(creation->in)) {
        call_fail(creation->call);
    } else if (creation->new_run.header.len == 0) {
        creation->promoted = true;
        pools_submit(POOL_LOADS, job);
    } else if (creation->dry_run) {
        answer_dry_run(creation);
    } else {
        part_store(&creation->snapshot.part, store_run);
    }
}

static void clean_up(struct call *call)
{
    struct creation *creation = call->state;

    new_snapshot_free(&creation->snapshot);
    new_run_free(&creation->new_run);
    cJSON_Delete(creation->intents);
}

void create_run(struct call *call)
{
    struct creation *creation = call_keep(call, sizeof *creation, clean_up);

    if (creation == NULL)
        return;
    creation->call = call;
    creation->in = (struct input){&call->problem, PROBLEM_INVALID_REQUEST};
    creation->dry_run = request_flag(call->request, "dryRun", &call->problem);
    creation->job = (struct job){.work = build, .done = built};
    creation->promoted = call->request->body.len > QUICK_BODY_BYTES;
    pools_submit(creation->promoted ? POOL_LOADS : POOL_QUICK, &creation->job);
}

cJSON *create_rehearse(const cJSON *settings, const cJSON *intents, struct problem *problem)
{
    struct call call = {.input = cJSON_Duplicate(settings, true)};
    const struct input in = {&call.problem, PROBLEM_INVALID_REQUEST};
    struct creation creation = {.call = &call, .in = in};
    cJSON *answer = NULL, *warnings;

    if (call.input == NULL)
        problem_no_memory(in.problem);
    read_run(&creation, input_object(in, call.input, WORDS("runId", RUN_SETTINGS)), NULL);
    if (input_ok(in))
        new_run_check_intents(&creation.new_run, in, intents);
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
