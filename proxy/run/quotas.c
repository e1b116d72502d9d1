#include "proxy/run/quotas.h"

#include "proxy/run/members.h"
#include "proxy/transport/bridge_link.h"

/* No run has these names. All sealed runs share a team, so that an agent gains little from the runs
 * that it has been in. */
#define SEALED_TEAM "/sealed"
#define STRANGERS_TEAM "/strangers"

struct account *quotas_open_for_strangers(void)
{
    return account_open(STRANGERS_TEAM, ACCOUNT_STRANGERS, "");
}

static struct account *open_for_role(const struct run_row *row, int role)
{
    if (role == ROLE_NONE)
        return quotas_open_for_strangers();
    return role == ROLE_AUDITOR ? account_open(quotas_team(row), ACCOUNT_AUDITORS, "")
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

static void review_agent(const struct run *run, struct account *account)
{
    const bool was_confined = account->confined;
    struct request *request;
    uint32_t agent;

    if (!names_find(run_names(run), account->name, &agent))
        return;
    account->confined = (run_header(run)->enforced && run_isolates(run, agent)) ||
                        tokens_agent_is_revoked(run, agent);
    if (was_confined || !account->confined)
        return;
    LIST_FOREACH (request, &account->requests, account_link)
        request_shed(request);
    if (account->kind == ACCOUNT_REPLIER)
        fetch_shed(account);
    bridge_link_dismiss(account, "its agent was isolated or revoked");
}

/* A store is emptied in quarantine, and no child may remember what it held before. */
static void review_tool(const struct run *run, struct account *account)
{
    uint32_t store;

    if (!account->has_children || !names_find(run_names(run), account->name, &store) ||
        !member_is_store(run, store) || account->quarantined == run_isolates(run, store))
        return;
    account->quarantined = !account->quarantined;
    bridge_link_dismiss(account, "its store was isolated or restored");
}

/* A revoked token's requests change accounts, so that it cannot crowd out the one that replaces it.
 * A request may be older than the run, so its token is found again by its digest. */
static void review_tokens(const struct run *run, struct account *account)
{
    for (struct request *request = LIST_FIRST(&account->requests), *next; request != NULL;
         request = next) {
        const struct call *call = request->owner;
        const struct token *token = call->token != NULL && call->token->jwt == NULL
                                        ? tokens_find(run, &call->token->digest)
                                        : call->token;
        struct account *revoked;

        next = LIST_NEXT(request, account_link);
        if (token == NULL || !token->revoked)
            continue;
        if ((revoked = account_open_beside(account, ACCOUNT_REVOKED, account->name)) != NULL)
            request_charge(request, revoked);
        account_release(revoked);
        request_shed(request);
    }
}

void quotas_review(const struct run *run, bool tokens_changed)
{
    struct account *team = account_hold(account_find_team(quotas_team(run_row(run))));
    struct account *account = team != NULL ? account_hold(LIST_FIRST(&team->members)) : NULL;

    while (account != NULL) {
        struct account *next;

        if (account->kind == ACCOUNT_AGENT && tokens_changed)
            review_tokens(run, account);
        if (account->kind == ACCOUNT_AGENT || account->kind == ACCOUNT_REPLIER)
            review_agent(run, account);
        if (account->kind == ACCOUNT_TOOL)
            review_tool(run, account);
        next = account_hold(LIST_NEXT(account, link));
        account_release(account);
        account = next;
    }
    account_release(team);
}

struct account *quotas_open_replier(const struct call *call, bool is_agent, const char *name)
{
    struct account *account = account_open_beside(call->request->account,
                                                  is_agent ? ACCOUNT_REPLIER : ACCOUNT_TOOL, name);

    if (account != NULL)
        (is_agent ? review_agent : review_tool)(call->run, account);
    return account;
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
        review_agent(run, account);
    return account;
}

struct account *quotas_open_stored(const struct run_row *row, const struct stored_token *token)
{
    return token->role == ROLE_AGENT
               ? open_for_agent(row, token->agent, token->revoked, row->sealed)
               : open_for_role(row, token->role);
}
