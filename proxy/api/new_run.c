#include "proxy/api/new_run.h"

#include "journal/emit.h"
#include "journal/log/pending.h"
#include "proxy/api/record_header.h"
#include "proxy/base/text.h"
#include "proxy/intent/intent.h"
#include "proxy/run/members.h"
#include "proxy/run/policy.h"
#include "proxy/run/pools.h"
#include "proxy/run/retention.h"
#include "proxy/run/upstreams.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    WARNING_MAX = 1024,
};

void new_run_choose_id(struct run_row *row, struct problem *problem)
{
    if (!text_random(stpcpy(row->run_id, "run-"), 12))
        problem_no_memory(problem);
}

void new_run_begin(struct new_run *new_run, const cJSON *settings,
                   const struct digest *snapshot_root, struct problem *problem)
{
    struct buf *out = &new_run->header;
    struct finding finding;

    new_run->topology.event = EVENT_TOPOLOGY;
    record_header_write(out, settings, run_id(&new_run->run), snapshot_root, problem);
    if (problem->kind == PROBLEM_NONE &&
        journal_init(&new_run->run.journal, out->data, out->len, &finding) != RULE_NONE)
        problem_of_finding(problem, &finding);
}

void new_run_issue_token(struct new_run *new_run, struct input in, struct token model,
                         cJSON *settings, struct buf *out)
{
    struct run *run = &new_run->run;
    char made[TOKEN_TEXT_SIZE];
    const char *text = token_choose(in, input_get(settings, "token"), made);

    model.digest = token_digest(text);
    tokens_add(run, &model, in.problem);
    emit_string(
        out, model.role == ROLE_AGENT ? run_agent_name(run, model.agent) : role_names[model.role],
        text);
    cJSON_DeleteItemFromObjectCaseSensitive(settings, "token");
}

void new_run_check_intents(const struct new_run *new_run, struct input in, const cJSON *intents)
{
    const cJSON *all = input_object(in, intents, NULL), *terms;

    cJSON_ArrayForEach (terms, all) {
        const cJSON name = {
            .type = cJSON_String, .valuestring = terms->string, .valueint = terms->valueint};
        const uint32_t agent = input_agent(in, &name, run_names(&new_run->run));

        if (input_ok(in) && member_can_have(&new_run->run, agent, "an intent", in.problem))
            intent_check(in, terms);
    }
}

void new_run_warn(struct new_run *new_run, const char *format, ...)
{
    char text[WARNING_MAX];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    buf_add(&new_run->warnings, text, strlen(text) + 1);
}

static void warn_of(struct buf *out, const char *agent, const char *warning)
{
    char text[2 * AGENT_NAME_MAX];

    snprintf(text, sizeof text, "\"%s\" %s", agent, warning);
    emit_string(out, NULL, text);
}

void new_run_emit_warnings(const struct new_run *new_run, struct buf *out)
{
    const struct run *run = &new_run->run;
    const bool *claimed = run_claims(run);

    emit_open(out, "warnings", '[');
    for (size_t at = 0; at < new_run->warnings.len; at += strlen(new_run->warnings.data + at) + 1)
        emit_string(out, NULL, new_run->warnings.data + at);
    out->failed |= new_run->warnings.failed;
    for (uint32_t i = 0; i < run_names(run)->count; i++) {
        if (member_is_store(run, i))
            continue;
        if (graph_isolates(&new_run->topology.edges, i))
            warn_of(out, run_agent_name(run, i),
                    "has no outgoing edge, so it starts isolated and can call no tool");
        else if (claimed[CLAIM_AUTHORITY_CHAIN_CHECKED] && upstreams_tool_count(run) > 0 &&
                 !member_is_principal(run, i) && policy_of(run, i)->tools == NULL)
            warn_of(out, run_agent_name(run, i),
                    "has no policy.tools, so under authorityChainChecked it can call no tool");
    }
    if (claimed[CLAIM_RETRIEVAL_ATTESTED] && !run_header(run)->has_snapshot_root)
        emit_string(
            out, NULL,
            "retrievalAttested is claimed with no snapshot, so every retrieval will be refused");
    if (retention_lacks_archive(retention_of(run)))
        emit_string(out, NULL, NO_ARCHIVE_WARNING);
    emit_close(out, ']');
}

void new_run_keep_settings(struct new_run *new_run, const cJSON *settings)
{
    emit_canonical(&new_run->config, NULL, settings);
    if (input_get(settings, "componentProfile") != NULL)
        emit_canonical(&new_run->profile, NULL, input_get(settings, "componentProfile"));
}

bool new_run_queue(struct new_run *new_run, struct problem *problem)
{
    const struct digest header = digest_of(new_run->header.data, new_run->header.len);
    struct run *run = &new_run->run;
    struct write_queue *queue = run_queue(run);
    char name[DIGEST_TEXT_SIZE];

    queue->writer = pools_writer();
    if (run_append(run, &new_run->topology, NULL, problem) == NULL)
        return false;
    queue->row.created_at = new_run->topology.at;
    queue_put(queue, (struct fact_key){FACT_HEADER, digest_format(&header, name), 0},
              &new_run->header);
    queue_put(queue, (struct fact_key){.kind = FACT_CONFIG}, &new_run->config);
    if (run_header(run)->has_component_profile)
        run_save_document(run, &new_run->profile);
    pending_put(queue, LEAF_MADE, &run->journal);
    run_create(run);
    return true;
}

void new_run_free(struct new_run *new_run)
{
    run_free(&new_run->run);
    graph_free(&new_run->topology.edges);
    buf_free(&new_run->header);
    buf_free(&new_run->config);
    buf_free(&new_run->profile);
    buf_free(&new_run->warnings);
}
