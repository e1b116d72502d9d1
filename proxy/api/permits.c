/* What each agent is permitted: R/policies and R/tokens. */
#include "journal/emit.h"
#include "proxy/api/handlers.h"
#include "proxy/run/acts.h"
#include "proxy/run/identities.h"
#include "proxy/run/members.h"
#include "proxy/run/notes.h"
#include "proxy/run/policy.h"
#include "proxy/run/pools.h"
#include "proxy/run/quotas.h"
#include "proxy/run/roster.h"
#include "proxy/run/usage.h"

enum {
    MOST_SECONDS = 366 * 24 * 60 * 60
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
    if (token->expires_at != 0)
        emit_instant(&note, "expiresAt", token->expires_at / 1000);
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
    const cJSON *role = input_get(body, "role");
    const struct token token = {
        .role = ROLE_DEFENCE +
                input_word(in, role, role_names + ROLE_DEFENCE, ROLE_AGENT - ROLE_DEFENCE),
        .agent = input_agent(in, agent, run_names(call->run)),
    };

    if (agent == NULL && role == NULL)
        problem_set(in.problem, in.invalid, "say whose token it is, with \"agent\" or \"role\"");
    else if (token.role == ROLE_AGENT)
        input_need(in, body, "agent");
    else if (call->token->role != ROLE_ADMIN)
        problem_set(in.problem, PROBLEM_FORBIDDEN, "only the admin may replace the %s's token",
                    role_names[token.role]);
    else if (agent != NULL)
        problem_set(in.problem, in.invalid, "\"agent\" goes with the role agent only");
    return token;
}

/* A token on its way to its holder. The texts are borrowed from the call's body, or `made`. */
struct issue {
    struct call *call;
    struct act act;
    struct token token;
    const char *text;
    char made[TOKEN_TEXT_SIZE];
    int64_t grace_seconds, life_seconds;
    struct job job;
    struct run_row found; /* The latest run that has the token. Its key is 0 for none. */
};

/* A request may repeat the token that its holder has now, since its answer may have been lost. */
static struct token *find_current(struct run *run, const struct token *model)
{
    struct token *own = tokens_find(run, &model->digest);

    return own != NULL && own->role == model->role && own->agent == model->agent && !own->revoked &&
                   own->revoked_at == 0
               ? own
               : NULL;
}

static bool is_unused(const struct issue *issue)
{
    const struct run *run = issue->call->run;

    return (issue->found.key == 0 && !tokens_ever_revoked(run, &issue->token.digest) &&
            tokens_find(run, &issue->token.digest) == NULL) ||
           PROBLEM(&issue->call->problem, PROBLEM_INVALID_REQUEST,
                   "\"token\" must be one that no one else has, and that was never revoked or "
                   "replaced and has not expired");
}

static void give_token(struct issue *issue)
{
    struct call *call = issue->call;
    struct run *run = call->run;
    struct token *token = &issue->token, *current;
    const char *agent = token->role == ROLE_AGENT ? run_agent_name(run, token->agent) : NULL;

    tokens_expire(run);
    current = find_current(run, token);
    if (call->problem.kind != PROBLEM_NONE || !run_is_open(run, &call->problem) ||
        (current == NULL && !is_unused(issue))) {
        call_fail(call);
        return;
    }
    if (issue->life_seconds > 0)
        token->expires_at = journal_clock_ms() + issue->life_seconds * 1000;
    if (current == NULL) {
        token_replace(run, token, issue->grace_seconds, &call->problem);
    } else {
        current->expires_at = token->expires_at;
        tokens_save(run, current);
        note_change(run, "token-replaced", current, 0);
    }
    issue->act.agent = agent;
    acts_record(run, issue->act, "%s %s%s %s.", current == NULL ? "Gave" : "Let",
                agent != NULL ? "" : "the ", agent != NULL ? agent : role_names[token->role],
                current == NULL ? "a new token" : "keep its token");
    review_requests(run);
    emit_open(&call->answer, NULL, '{');
    emit_string(&call->answer, "token", issue->text);
    if (token->expires_at != 0)
        emit_instant(&call->answer, "expiresAt", token->expires_at / 1000);
    emit_close(&call->answer, '}');
    call_reply(call, 201);
}

static void search_runs(struct job *job, struct store *store)
{
    struct issue *issue = CONTAINER_OF(job, struct issue, job);
    char name[DIGEST_TEXT_SIZE];

    (void)!store_find_token(store, digest_format(&issue->token.digest, name), &issue->found,
                            &job->fault);
}

static void runs_searched(struct job *job)
{
    struct issue *issue = CONTAINER_OF(job, struct issue, job);

    if (job->fault.kind != FAULT_NONE)
        problem_of_fault(&issue->call->problem, &job->fault);
    give_token(issue);
}

void post_token(struct call *call)
{
    const struct input in = {&call->problem, PROBLEM_INVALID_REQUEST};
    struct issue *issue = call_keep(call, sizeof *issue, NULL);
    const cJSON *body;

    if (issue == NULL)
        return;
    body = call_input(call, WORDS("role", "agent", "token", "expiresSeconds", "graceSeconds",
                                  "authority", "reason"));
    issue->call = call;
    issue->act = act_of_call(call, body, "token");
    issue->token = read_holder(call, body);
    issue->grace_seconds = input_int(in, input_get(body, "graceSeconds"), 0, MOST_SECONDS, 0);
    issue->life_seconds = input_int(in, input_get(body, "expiresSeconds"), 1, MOST_SECONDS, 0);
    issue->text = token_choose(in, input_get(body, "token"), issue->made);
    issue->token.digest = token_digest(issue->text);
    issue->job = (struct job){.work = search_runs, .done = runs_searched};
    if (!input_ok(in) || (issue->token.role == ROLE_AGENT &&
                          !member_can_have(call->run, issue->token.agent, "a token", in.problem)))
        call_fail(call);
    /* Runs that share a defence's or an auditor's token count as one line: see token_lookup.h. */
    else if (issue->text != issue->made && role_spans_rollovers((int)issue->token.role))
        pools_submit(POOL_QUICK, &issue->job);
    else
        give_token(issue);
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
        roster_count_revocation(run, run_agent_name(run, model.agent));
        identities_revoke(run, model.agent);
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
