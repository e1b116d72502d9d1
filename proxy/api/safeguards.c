/* R/assurances/{id}/safeguards/{id} */
#include "proxy/api/assurances.h"
#include "proxy/api/handlers.h"
#include "proxy/defence/event.h"

#include <string.h>

enum {
    REASON_BYTES = 500,
    AGENT_PARAMETER_BYTES = 2048, /* They take far more once parsed. */
};

static struct safeguard *find_safeguard(struct call *call)
{
    struct assurance *assurance = call_assurance(call);

    for (size_t i = 0; assurance != NULL && i < assurance->count; i++) {
        if (strcmp(assurance->safeguards[i].id, call->path.parameters[2]) == 0)
            return &assurance->safeguards[i];
    }
    problem_set(&call->problem, PROBLEM_SAFEGUARD_NOT_FOUND,
                "this decision has no safeguard \"%.200s\"", call->path.parameters[2]);
    return NULL;
}

/* Cuts the target's edges to agents that are not listed, as a person's decision. It makes no entry
 * if there is no such edge. */
static void cut_unlisted(struct call *call, uint32_t target, const bool *listed)
{
    const struct graph *graph = run_graph(call->run);
    struct buf answer = {0};
    struct defence_event event;

    defence_event_begin(&event, call->run, EVENT_DECISION, &call->problem);
    event.by = call->token;
    event.entry.basis = BASIS_GROUND_TRUTH_ORACLE;
    event.change.kind = CHANGE_CUT;
    for (size_t i = 0; i < graph->count; i++) {
        if (graph->edges[i].from == target && !listed[graph->edges[i].to])
            graph_add(&event.change.listed, graph->edges[i]);
    }
    if (event.change.listed.count > 0 || event.change.listed.failed) {
        defence_event_derive_decision(&event, NULL);
        defence_event_commit(&event, false, &answer);
    }
    defence_event_free(&event);
    buf_free(&answer);
}

static void decide(struct call *call, struct safeguard *safeguard)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *body = call_input(call, WORDS("status", "parameters", "reason"));
    const char *reason = input_string(in, input_get(body, "reason"), NULL);
    struct choice choice;

    if (reason != NULL && strlen(reason) > REASON_BYTES)
        input_reject(in, input_get(body, "reason"), "text of at most 500 bytes");
    if (!call_is_operators(call) && call->request->body.len > AGENT_PARAMETER_BYTES)
        problem_set(in.problem, PROBLEM_BODY_TOO_LARGE, "an agent's choice is limited to %d bytes",
                    AGENT_PARAMETER_BYTES);
    choice_read(run_names(call->run), in, safeguard->type, body, &choice);
    choice.by_operator = call_is_operators(call);
    if (input_ok(in) && choice.by_operator && choice.listed != NULL &&
        assurance_is_current(call->run, safeguard->assurance, true))
        cut_unlisted(call, safeguard->assurance->target, choice.listed);
    if (!input_ok(in)) {
        choice_free(&choice);
        return;
    }
    safeguard_decide(call->run, safeguard, &choice, reason);
    assurance_emit(call, safeguard->assurance, true);
    listeners_tell(run_watchers(call->run), NULL);
}

void put_safeguard(struct call *call)
{
    struct safeguard *safeguard = find_safeguard(call);
    struct problem *problem = &call->problem;

    if (safeguard != NULL && safeguard->choice.made)
        problem_set(problem, PROBLEM_SAFEGUARD_DECIDED, "this safeguard has been %s already",
                    choice_status_names[safeguard->choice.status]);
    else if (safeguard != NULL && run_is_open(call->run, problem) && call_within_agent_limits(call))
        decide(call, safeguard);
    call_reply(call, 200);
}
