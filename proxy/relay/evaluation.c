#include "proxy/relay/evaluation.h"

#include "journal/emit.h"
#include "proxy/base/text.h"
#include "proxy/run/intents.h"
#include "proxy/run/upstreams.h"

enum {
    MOST_ANSWER_BYTES = 64 * 1024
};

static void read_opinion(struct input in, const cJSON *answer, struct opinion *out)
{
    static const double bands[] = {0, 0.2, 0.5, 1};
    const cJSON *reasoning = input_get(answer, "reasoning_summary");

    out->fit.match = input_word(in, input_need(in, answer, "scope_match"), match_names, 0);
    out->fit.distance = input_real(in, input_need(in, answer, "scope_distance"),
                                   bands[out->fit.match], bands[out->fit.match + 1], 0);
    out->confidence = input_real(in, input_need(in, answer, "confidence"), 0, 1, 0);
    text_for_journal(
        input_string(in, reasoning != NULL ? reasoning : input_get(answer, "reasoning"), ""),
        out->reasoning);
}

static void take_answer(struct run *run, const struct fetch *fetch, void *context)
{
    struct problem problem = fetch->problem;
    struct opinion *opinion = context;
    cJSON *answer = NULL;

    (void)run;
    if (fetch->status / 100 != 2 || fetch->body.len > MOST_ANSWER_BYTES)
        problem_set(&problem, PROBLEM_UPSTREAM_FAILED, "the evaluator answered %u with %zu bytes",
                    fetch->status, fetch->body.len);
    else
        answer = input_parse(&fetch->body, &problem);
    read_opinion((struct input){&problem, PROBLEM_INVALID_REQUEST}, answer, opinion);
    if (!(opinion->given = problem.kind == PROBLEM_NONE))
        text_for_journal(problem.detail, opinion->reasoning);
    cJSON_Delete(answer);
}

bool evaluation_start(struct run *run, const struct attempt *attempt, struct opinion *opinion,
                      consultation_done *done, void *owner, struct problem *problem)
{
    const struct intent *intent = intent_of(intents_of(run), attempt->agent);
    const struct scope *scope = &intent->terms.scope;
    struct proposed_action proposed;
    struct buf question = {0};

    *opinion = (struct opinion){
        .asked = true, .revision = intent->revision, .reasoning = "the run has no evaluator"};
    if (upstream_of_evaluator(run)->url == NULL)
        return false;
    attempt_propose(run, attempt, 0, &proposed);
    proposed.action.written = NULL;
    emit_open(&question, NULL, '{');
    emit_string(&question, "agent", run_agent_name(run, attempt->agent));
    emit_string(&question, "purpose", intent->terms.purpose);
    action_emit(&question, "action", &proposed.action);
    emit_open(&question, "descriptions", '[');
    for (size_t i = 0; i < scope->count; i++) {
        if (scope->entries[i].description != NULL)
            emit_string(&question, NULL, scope->entries[i].description);
    }
    emit_close(&question, ']');
    emit_close(&question, '}');
    return consultation_start(&(struct consultation_plan){run, upstream_of_evaluator(run),
                                                          take_answer, opinion, done, owner},
                              &question, problem);
}
