#include "proxy/bridge/callers.h"

#include "proxy/base/limits.h"

#include <stdlib.h>

static LIST_HEAD(, caller) callers;

struct caller *caller_open(const char *team, const char *agent, size_t tools)
{
    struct account *account = account_open(team, ACCOUNT_AGENT, agent);
    struct caller *caller;

    if (account == NULL)
        return NULL;
    LIST_FOREACH (caller, &callers, link) {
        if (caller->account == account)
            break;
    }
    if (caller == NULL &&
        (caller = calloc(1, sizeof *caller + tools * sizeof(struct back_off))) != NULL) {
        caller->account = account_hold(account);
        TAILQ_INIT(&caller->sessions);
        LIST_INSERT_HEAD(&callers, caller, link);
    }
    account_release(account);
    return caller;
}

struct caller *caller_next(const struct caller *caller)
{
    return caller != NULL ? LIST_NEXT(caller, link) : LIST_FIRST(&callers);
}

void callers_free(void)
{
    for (struct caller *caller = LIST_FIRST(&callers), *next; caller != NULL; caller = next) {
        next = LIST_NEXT(caller, link);
        account_release(caller->account);
        free(caller);
    }
    LIST_INIT(&callers);
}

/* The caller's child that was used longest ago. */
static struct session *stalest(const struct caller *caller, bool may_be_busy)
{
    struct session *session;

    TAILQ_FOREACH (session, &caller->sessions, link) {
        if (session->child != NULL && (may_be_busy || session->call_count == 0))
            break;
    }
    return session;
}

/* The same of the caller that has the most children, if that is more than `floor`. */
static struct session *stalest_of_richest(size_t floor, bool may_be_busy)
{
    struct session *found = NULL, *session;
    const struct caller *caller;

    LIST_FOREACH (caller, &callers, link) {
        if (caller->children > floor && (session = stalest(caller, may_be_busy)) != NULL) {
            found = session;
            floor = caller->children;
        }
    }
    return found;
}

/* A caller takes only from one that would still have as many, unless it has no child at all. */
static struct session *choose_among_all(const struct caller *caller)
{
    struct session *victim = stalest_of_richest(caller->children + 1, false);

    if (victim == NULL)
        victim = caller->children > 0 ? stalest(caller, false) : stalest_of_richest(0, false);
    return victim != NULL ? victim : stalest_of_richest(caller->children + 1, true);
}

bool caller_find_room(const struct caller *caller, struct session **victim, struct problem *problem)
{
    const struct caller *each;
    size_t total = 0;

    *victim = NULL;
    if (caller->children >= limits.agent_children)
        return (*victim = stalest(caller, false)) != NULL ||
               PROBLEM(problem, PROBLEM_TOO_MANY_OPEN,
                       "this agent keeps %zu servers on stdio busy (--max-agent-children): wait "
                       "for a call to end",
                       limits.agent_children);
    LIST_FOREACH (each, &callers, link)
        total += each->children;
    return total < limits.children || (*victim = choose_among_all(caller)) != NULL ||
           PROBLEM(problem, PROBLEM_TOO_MANY_OPEN,
                   "all %zu servers on stdio are busy (--max-children): try again later",
                   limits.children);
}
