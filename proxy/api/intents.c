/* R/intents and R/trust */
#include "proxy/run/intents.h"
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/intent/effects.h"
#include "proxy/intent/intent.h"
#include "proxy/intent/trust.h"
#include "proxy/run/acts.h"
#include "proxy/run/members.h"

static struct intent *find_intent(struct call *call)
{
    struct intent *intent = NULL;
    uint32_t agent;

    if (call_agent(call, 1, &agent) && (intent = intent_of(intents_of(call->run), agent)) == NULL)
        problem_set(&call->problem, PROBLEM_INTENT_NOT_FOUND, "\"%s\" has no intent",
                    run_agent_name(call->run, agent));
    return intent;
}

static void open_answer(struct call *call, const struct intent *intent)
{
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "agent", run_agent_name(call->run, intent->agent));
    emit_string(&call->answer, "intent_id", intent->contract.id);
    emit_string(&call->answer, "contract_status", contract_status_names[intent->contract.status]);
}

void show_intent(struct call *call)
{
    const struct intent *intent = find_intent(call);
    const cJSON *term;

    if (intent != NULL && call->problem.kind == PROBLEM_NONE) {
        open_answer(call, intent);
        cJSON_ArrayForEach (term, intent->terms.source)
            emit_canonical(&call->answer, term->string, term);
        emit_close(&call->answer, '}');
    }
    call_reply(call, 200);
}

static void record_act(struct call *call, struct act act, uint32_t agent, const char *what)
{
    act.agent = run_agent_name(call->run, agent);
    acts_record(call->run, act, "%s %s.", what, act.agent);
}

void put_intent(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    uint32_t agent;

    if (call_agent(call, 1, &agent) && member_can_have(call->run, agent, "an intent", in.problem) &&
        run_is_open(call->run, in.problem)) {
        intent_put(intents_of(call->run), agent, in, call_input(call, NULL));
        if (input_ok(in))
            record_act(call, act_of_call(call, NULL, "intent"), agent, "Set the intent of");
    }
    show_intent(call);
}

void renew_intent(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const struct act act = act_of_bare_call(call, "renew");
    const struct intent *intent = find_intent(call);

    if (intent != NULL && run_is_open(call->run, in.problem) &&
        intent->contract.status == CONTRACT_VIOLATED) {
        intent_put(intents_of(call->run), intent->agent, in, intent->terms.source);
        if (input_ok(in))
            record_act(call, act, intent->agent, "Renewed the contract of");
    }
    show_intent(call);
}

static void emit_trust(struct call *call, const struct intent *intent)
{
    const struct trust trust = trust_of(&intents_of(call->run)->rules, intent, journal_clock_ms());
    struct buf *out = &call->answer;

    open_answer(call, intent);
    emit_figure(out, "r", trust.friction);
    emit_figure(out, "e_trust", trust.value);
    emit_string(out, "tier", tier_names[trust.tier]);
    emit_figure(out, "compliance_rate", compliance_rate(&intent->contract));
    emit_bool(out, "tier_capped", intent->sensor.capped);
    emit_bool(out, "chain_sealed", intent->trajectory.sealed);
    emit_close(out, '}');
}

void show_trust(struct call *call)
{
    const struct intent *intent = find_intent(call);

    if (intent != NULL)
        emit_trust(call, intent);
    call_reply(call, 200);
}

void list_trust(struct call *call)
{
    emit_open(&call->answer, NULL, '{');
    emit_open(&call->answer, "trust", '[');
    for (uint32_t agent = 0; agent < run_names(call->run)->count; agent++) {
        const struct intent *intent = intent_of(intents_of(call->run), agent);

        if (intent != NULL)
            emit_trust(call, intent);
    }
    emit_close(&call->answer, ']');
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}

void reset_trust(struct call *call)
{
    const struct act act = act_of_bare_call(call, "reset");
    struct intent *intent = find_intent(call);

    if (intent != NULL && run_is_open(call->run, &call->problem) && intent->sensor.capped) {
        intent_lift_cap(intents_of(call->run), intent, journal_clock_ms());
        record_act(call, act, intent->agent, "Lifted the cap on the tier of");
    }
    show_trust(call);
}
