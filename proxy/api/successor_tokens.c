/* The tokens of a successor's newcomers, and those that its request replaces. */
#include "proxy/api/successor.h"

#include "journal/emit.h"
#include "proxy/base/edit.h"
#include "proxy/run/component.h"
#include "proxy/run/identities.h"

#define REVOKED_TOKEN                                                                              \
    "the token that it is given was revoked or replaced, or is that of a contained agent"

static void refuse_as_taken(const struct successor *successor)
{
    problem_set(successor->in.problem, successor->in.invalid,
                "each agent needs a \"token\" of its own");
}

/* The successor is not given the revoked tokens, so it cannot tell that one is taken. */
static bool is_taken(struct successor *successor, const struct digest *digest)
{
    const struct token *token = tokens_find(successor->old, digest);

    return token != NULL && (token->role != ROLE_AGENT ||
                             agent_stays(successor_run(successor), successor->old, token->agent));
}

/* A contained agent would otherwise go free under another name. */
static bool is_spent(struct successor *successor, const struct digest *digest)
{
    const struct run *old = successor->old;
    const struct token *token = tokens_find(old, digest);

    return tokens_ever_revoked(old, digest) ||
           (token != NULL && token->expires_at != 0 && !is_taken(successor, digest)) ||
           (token != NULL && token->role == ROLE_AGENT &&
            left_the_team(successor_run(successor), run_agent_name(old, token->agent), "isolated"));
}

static void issue(struct successor *successor, cJSON *own, uint32_t agent)
{
    new_run_issue_token(&successor->new_run, successor->in,
                        (struct token){.role = ROLE_AGENT, .agent = agent}, own,
                        &successor->tokens);
}

/* `given` is the digest of the token in its settings, or NULL. */
static void plan_newcomer(struct successor *successor, cJSON *own, uint32_t agent,
                          const struct digest *given)
{
    if (left_the_team(successor->old, own->string, "revoked") &&
        successor_keeps(successor, "agents", own->string, "token",
                        "it was revoked when it left, and only POST R/tokens gives it a token"))
        return;
    if (given != NULL && is_spent(successor, given) &&
        successor_keeps(successor, "agents", own->string, "token", REVOKED_TOKEN))
        edit_remove(own, "token");
    else if (given != NULL && is_taken(successor, given))
        refuse_as_taken(successor);
    issue(successor, own, agent);
}

static void plan_replacement(struct successor *successor, cJSON *own, uint32_t agent,
                             const struct token *replacement)
{
    const struct run *old = successor->old;
    const struct token *known = tokens_find(old, &replacement->digest);
    const bool is_own =
        known != NULL && known->role == ROLE_AGENT && known->agent == replacement->agent;
    const char *objection = tokens_agent_is_revoked(old, replacement->agent)
                                ? "the agent is revoked, and only POST R/tokens gives it a token"
                            : tokens_ever_revoked(old, &replacement->digest) ? REVOKED_TOKEN
                            : is_own && known->expired ? "the token that it is given has expired"
                                                       : NULL;

    /* A rollover may repeat a token that its agent has, or once had. */
    if (is_own && (objection == NULL || !successor->whole))
        return;
    if (objection != NULL) {
        if (!successor_keeps(successor, "agents", own->string, "token", objection))
            problem_set(successor->in.problem, successor->in.invalid,
                        "\"%s\" cannot be given this token: %s", own->string, objection);
    } else if (known != NULL) {
        refuse_as_taken(successor);
    } else {
        tokens_forget(successor_run(successor), agent);
        buf_add(&successor->replaced, replacement, sizeof *replacement);
        issue(successor, own, agent);
    }
}

static void plan_identity(struct successor *successor, cJSON *own, uint32_t agent)
{
    if (input_ok(successor->in) &&
        identities_would_free(successor_run(successor), successor->old, agent) &&
        successor_keeps(successor, "agents", own->string, "identity",
                        "the identity that it is given is that of a contained agent")) {
        identities_forget(successor_run(successor), agent);
        edit_remove(own, "identity");
    }
}

void successor_plan_tokens(struct successor *successor)
{
    const cJSON *agents = input_get(successor->settings, "agents");
    cJSON *own;

    emit_open(&successor->tokens, NULL, '{');
    cJSON_ArrayForEach (own, agents) {
        const char *text = input_string(successor->in, input_get(own, "token"), NULL);
        struct token token = {token_digest(text != NULL ? text : ""), .role = ROLE_AGENT};
        uint32_t agent = 0;

        names_find(run_names(successor_run(successor)), own->string, &agent);
        if (!names_find(run_names(successor->old), own->string, &token.agent))
            plan_newcomer(successor, own, agent, text != NULL ? &token.digest : NULL);
        else if (text != NULL)
            plan_replacement(successor, own, agent, &token);
        edit_remove(own, "token");
        plan_identity(successor, own, agent);
    }
    emit_close(&successor->tokens, '}');
    if (successor->tokens.failed || successor->replaced.failed)
        problem_no_memory(successor->in.problem);
}
