#include "proxy/api/remote_callers.h"

#include "proxy/api/routes.h"
#include "proxy/base/tree.h"
#include "proxy/run/quotas.h"

#include <stdlib.h>
#include <string.h>

enum {
    FRESH_MS = 500,
    SWEEP_MS = 5000,
};

static void sweep(struct timer *timer);

static struct {
    void *tree;
    LIST_HEAD(, remote_caller) all;
    struct timer timer;
} callers = {.timer.fire = sweep};

static void sweep(struct timer *timer)
{
    for (struct remote_caller *caller = LIST_FIRST(&callers.all), *next; caller != NULL;
         caller = next) {
        next = LIST_NEXT(caller, link);
        if (caller->holders == 0 && caller->expires <= loop_now()) {
            tree_remove(&callers.tree, caller, digest_compare);
            LIST_REMOVE(caller, link);
            account_release(caller->account);
            free(caller);
        }
    }
    if (!LIST_EMPTY(&callers.all))
        timer_start(timer, SWEEP_MS);
}

static struct digest key_of(const char *name, const struct digest *bearer)
{
    const struct digest both[] = {digest_of(name, strlen(name)), *bearer};

    return digest_of(both, sizeof both);
}

struct remote_caller *remote_callers_find(const char *name, const struct digest *bearer,
                                          unsigned roles)
{
    struct digest key;
    struct remote_caller *caller;

    if (callers.tree == NULL)
        return NULL;
    key = key_of(name, bearer);
    caller = tree_find(&callers.tree, &key, digest_compare);
    if (caller == NULL || caller->expires <= loop_now() ||
        (roles & ROLE_BIT(caller->token.role)) == 0)
        return NULL;
    caller->holders++;
    return caller;
}

struct remote_caller *remote_callers_note(const char *name, const struct digest *bearer,
                                          const struct stored_token *token,
                                          const struct run_row *row)
{
    struct remote_caller *fresh = calloc(1, sizeof *fresh), *caller;
    struct account *account;

    if (fresh == NULL)
        return NULL;
    fresh->token.digest = key_of(name, bearer);
    if ((caller = tree_add(&callers.tree, fresh, digest_compare)) == fresh)
        LIST_INSERT_HEAD(&callers.all, fresh, link);
    else
        free(fresh);
    if (caller == NULL)
        return NULL;
    account = quotas_open_stored(row, token);
    account_release(caller->account);
    caller->account = account;
    caller->token.role = (enum role)token->role;
    caller->owner = row->owner;
    caller->expires = loop_now() + FRESH_MS;
    caller->holders++;
    if (!callers.timer.running)
        timer_start(&callers.timer, SWEEP_MS);
    return caller;
}

void remote_callers_release(struct remote_caller *caller, bool outdated)
{
    caller->holders--;
    if (outdated)
        caller->expires = 0;
}
