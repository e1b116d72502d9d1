/* What each agent is permitted: R/policies and R/tokens. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/run/acts.h"
#include "proxy/run/members.h"
#include "proxy/run/notes.h"
#include "proxy/run/policy.h"
#include "proxy/run/quotas.h"
#include "proxy/run/roster.h"
#include "proxy/run/usage.h"

enum {
    MOST_GRACE_SECONDS = 366 * 24 * 60 * 60
};

void show_policy(struct call *call)
{
    struct buf *out = &call->answer;
    uint32_t index;

    if (call_agent(call, 1, &index) &&
        member_can_have(call->run, index, "a policy", &call->problem)) {
        const struct policy *policy = policy_of(call->run, index);

        emit_open(out, NULL, '{');
        emit_string(out, "agent", run_agent_name(call->run, index));
        policy_emit(out, "policy", policy);
        usage_emit(out, "used", call->run, index);
        if (policy->tools != NULL)
            emit_digest(out, "grantChainDigest", &policy->grant);
        emit_close(out, '}');
    }
    call_reply(call, 200);
}

void put_policy(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    struct run *run = call->run;
    struct act act = act_of_call(call, NULL, "policy");
    struct policy policy = {0};
    uint32_t agent;

    if (call_agent(call, 1, &agent) && member_can_have(run, agent, "a policy", in.problem) &&
        run_is_open(run, in.problem))
        policy_read(in, call_input(call, NULL), run, agent, &policy);
    if (!input_ok(in)) {
        policy_free(&policy);
        call_fail(call);
        return;
    }
    usage_save_pending(run);
    policy_replace(run, agent, &policy);
    act.agent = run_agent_name(run, agent);
    acts_record(run, act, "Replaced the policy of %s.", act.agent);
    listeners_tell(run_watchers(run), NULL);
    show_policy(call);
}

static void note_change(struct run *run, const char *type, const struct token *token, int64_t grace)
{
    struct buf note = {0};

    run_note_begin(run, &note, type);
    emit_string(&note, "role", role_names[token->role]);
    if (token->role == ROLE_AGENT)
        emit_string(&note, "agent", run_agent_name(run, token->agent));
    emit_int(&note, "graceSeconds", grace);
    run_note_end(run, &note);
    tokens_refresh(run);
}

void token_replace(struct run *run, const struct token *token, int64_t grace_seconds,
                   struct problem *problem)
{
    tokens_revoke(run, token, grace_seconds * 1000);
    if (tokens_add(run, token, problem) == NULL)
        queue_break(run_queue(run));
    tokens_save(run, token);
    note_change(run, "token-replaced", token, grace_seconds);
}

static void review_requests(struct run *run)
{
    quotas_review(run, true);
    run_wake_all(run);
}

static struct token read_holder(struct call *call, const cJSON *body)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *agent = input_get(body, "agent");
    const cJSON *role = agent != NULL ? input_get(body, "role") : input_need(in, body, "role");
    const struct token token = {
        .role = ROLE_DEFENCE +
                input_word(in, role, role_names + ROLE_DEFENCE, ROLE_AGENT - ROLE_DEFENCE),
        .agent = input_agent(in, agent, run_names(call->run)),
    };

    if (token.role == ROLE_AGENT)
        input_need(in, body, "agent");
    else if (call->token->role != ROLE_ADMIN)
        problem_set(in.problem, PROBLEM_FORBIDDEN, "only the admin may replace the %s's token",
                    role_names[token.role]);
    else if (agent != NULL)
        problem_set(in.problem, in.invalid, "\"agent\" goes with the role agent only");
    return token;
}

void post_token(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    const cJSON *body =
        call_input(call, WORDS("role", "agent", "graceSeconds", "authority", "reason"));
    struct act act = act_of_call(call, body, "token");
    struct token token = read_holder(call, body);
    int64_t grace = input_int(in, input_get(body, "graceSeconds"), 0, MOST_GRACE_SECONDS, 0);
    struct run *run = call->run;
    char text[TOKEN_TEXT_SIZE];

    token.digest = token_digest(token_make(text, in.problem));
    if (input_ok(in) &&
        (token.role != ROLE_AGENT || member_can_have(run, token.agent, "a token", in.problem)) &&
        run_is_open(run, in.problem)) {
        token_replace(run, &token, grace, in.problem);
        act.agent = token.role == ROLE_AGENT ? run_agent_name(run, token.agent) : NULL;
        acts_record(run, act, "Gave %s%s a new token.", act.agent != NULL ? "" : "the ",
                    act.agent != NULL ? act.agent : role_names[token.role]);
        review_requests(run);
    }
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "token", text);
    emit_close(&call->answer, '}');
    call_reply(call, 201);
}

void delete_token(struct call *call)
{
    struct act act = act_of_bare_call(call, "revoke");
    struct token model = {.role = ROLE_AGENT};
    struct run *run = call->run;

    if (call_agent(call, 1, &model.agent) &&
        member_can_have(run, model.agent, "a token", &call->problem) &&
        run_is_open(run, &call->problem) && !tokens_agent_is_revoked(run, model.agent)) {
        tokens_revoke(run, &model, 0);
        roster_count_revocation(run, model.agent);
        note_change(run, "token-revoked", &model, 0);
        act.agent = run_agent_name(run, model.agent);
        acts_record(run, act, "Revoked the token of %s.", act.agent);
        review_requests(run);
    }
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "agent", call->path.parameters[1]);
    emit_bool(&call->answer, "revoked", true);
    emit_close(&call->answer, '}');
    call_reply(call, 200);
}
