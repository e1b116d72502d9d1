#include "proxy/run/quotas.h"

/* No run has these names. All sealed runs share a team, so that an agent gains little from the runs
 * that it has been in. */
#define SEALED_TEAM "/sealed"
#define STRANGERS_TEAM "/strangers"

struct account *quotas_open_for_strangers(void)
{
    struct account *account = account_open(STRANGERS_TEAM, ACCOUNT_ONLOOKER, "");

    if (account != NULL)
        account->confined = true;
    return account;
}

static struct account *open_for_role(const struct run_row *row, int role)
{
    if (role == ROLE_NONE)
        return quotas_open_for_strangers();
    return role == ROLE_AUDITOR ? account_open(quotas_team(row), ACCOUNT_ONLOOKER, "")
                                : account_of_defence();
}

static struct account *open_for_agent(const struct run_row *row, const char *agent, bool revoked,
                                      bool sealed)
{
    char name[2 * (RUN_NAME_MAX + 1)];

    if (!sealed)
        return account_open(quotas_team(row), revoked ? ACCOUNT_REVOKED : ACCOUNT_AGENT, agent);
    snprintf(name, sizeof name, "%s/%s", row->run_id, agent);
    return account_open(SEALED_TEAM, ACCOUNT_REVOKED, name);
}

struct account *quotas_open(const struct call *call, const struct run *run)
{
    const struct token *token = call->token;
    struct account *account;

    if (token == NULL || token->role != ROLE_AGENT)
        return open_for_role(run_row(run), token != NULL ? (int)token->role : ROLE_NONE);
    /* A call by an alias is about to pass to the successor. */
    account = open_for_agent(run_row(run), run_agent_name(run, token->agent), token->revoked,
                             run_row(run)->sealed && !call_is_outdated(call));
    if (account != NULL && account->kind == ACCOUNT_AGENT)
        account->confined = run_isolates(run, token->agent);
    return account;
}

struct account *quotas_open_stored(const struct run_row *row, const struct stored_token *token)
{
    return token->role == ROLE_AGENT
               ? open_for_agent(row, token->agent, token->revoked, row->sealed)
               : open_for_role(row, token->role);
}
