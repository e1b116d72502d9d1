/* Asking the run's evaluator whether an action fits a scope that is written in natural language. */
#include "proxy/relay/consult/consultation.h"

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

static void take_opinion(const struct question *question, const struct fetch *fetch)
{
    struct problem problem = fetch->problem;
    struct opinion *opinion = &question->consulted->opinion;
    cJSON *answer = NULL;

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

static const struct upstream *show_action(const struct question *question, struct buf *out,
                                          struct span *body)
{
    const struct run *run = question->run;
    const struct intent *intent = intent_of(intents_of(run), question->proposal->agent);
    const struct scope *scope = &intent->terms.scope;
    struct proposed_action proposed;

    (void)body;
    question->consulted->opinion = (struct opinion){
        .asked = true, .revision = intent->revision, .reasoning = "the run has no evaluator"};
    if (upstream_of_evaluator(run)->url == NULL)
        return NULL;
    proposal_action(run, question->proposal, NULL, 0, &proposed);
    proposed.action.written = NULL;
    emit_open(out, NULL, '{');
    emit_string(out, "agent", run_agent_name(run, proposed.agent));
    emit_string(out, "purpose", intent->terms.purpose);
    action_emit(out, "action", &proposed.action);
    emit_open(out, "descriptions", '[');
    for (size_t i = 0; i < scope->count; i++) {
        if (scope->entries[i].description != NULL)
            emit_string(out, NULL, scope->entries[i].description);
    }
    emit_close(out, ']');
    return upstream_of_evaluator(run);
}

const struct service evaluation = {show_action, take_opinion};
