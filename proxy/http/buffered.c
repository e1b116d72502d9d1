#include "proxy/http/buffered.h"

#include "proxy/base/limits.h"
#include "proxy/base/tree.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* A confined account may hold this much beside one whole body, for its small attempts. */
    CONFINED_SPARE_BYTES = 16 * SMALL_BYTES,
};

static struct account node = {.holders = 1}; /* Its members are the teams. */
static struct account defence = {.kind = ACCOUNT_DEFENCE, .holders = 1, .parent = &node};

static int compare(const void *a, const void *b)
{
    const struct account *left = a, *right = b;

    return left->kind != right->kind ? (int)left->kind - (int)right->kind
                                     : strcmp(left->name, right->name);
}

static struct account *find(struct account *parent, enum account_kind kind, const char *name)
{
    return tree_find(&parent->tree, &(struct account){.kind = kind, .name = name}, compare);
}

static struct account *open_member(struct account *parent, enum account_kind kind, const char *name)
{
    struct account *account = find(parent, kind, name);

    if (account != NULL)
        return account_hold(account);
    if ((account = malloc(sizeof *account)) == NULL)
        return NULL;
    *account = (struct account){kind, strdup(name),
                                kind == ACCOUNT_REVOKED || kind == ACCOUNT_STRANGERS, .holders = 1};
    if (account->name == NULL || tree_add(&parent->tree, account, compare) == NULL) {
        free((char *)account->name);
        free(account);
        return NULL;
    }
    account->parent = account_hold(parent);
    LIST_INSERT_HEAD(&parent->members, account, link);
    return account;
}

struct account *account_open(const char *team, enum account_kind kind, const char *name)
{
    struct account *parent = open_member(&node, ACCOUNT_TEAM, team);
    struct account *account = parent != NULL ? open_member(parent, kind, name) : NULL;

    account_release(parent);
    return account;
}

struct account *account_open_beside(struct account *other, enum account_kind kind, const char *name)
{
    return other != NULL ? open_member(other->parent, kind, name) : NULL;
}

struct account *account_hold(struct account *account)
{
    if (account != NULL)
        account->holders++;
    return account;
}

void account_release(struct account *account)
{
    while (account != NULL && account != &node && account != &defence && --account->holders == 0) {
        struct account *parent = account->parent;

        if (find(parent, account->kind, account->name) == account)
            tree_remove(&parent->tree, account, compare);
        LIST_REMOVE(account, link);
        free((char *)account->name);
        free(account);
        account = parent;
    }
}

struct account *account_find_team(const char *team)
{
    return find(&node, ACCOUNT_TEAM, team);
}

struct account *account_of_defence(void)
{
    return &defence;
}

void account_rename_team(const char *from, const char *to)
{
    struct account *team = account_find_team(from);
    char *name;

    if (team == NULL || account_find_team(to) != NULL || (name = strdup(to)) == NULL)
        return;
    tree_remove(&node.tree, team, compare);
    free((char *)team->name);
    team->name = name;
    tree_add(&node.tree, team, compare); /* If this fails, the new name starts afresh. */
}

static struct account *busiest_member(const struct account *parent)
{
    struct account *member, *busiest = NULL;

    LIST_FOREACH (member, &parent->members, link) {
        if (member->seated > 0 && member->confined)
            return member;
        if (member->seated > (busiest != NULL ? busiest->seated : 0))
            busiest = member;
    }
    return busiest;
}

struct account *account_busiest(void)
{
    const struct account *team = busiest_member(&node);

    return team != NULL ? busiest_member(team) : NULL;
}

bool buffered_fits(size_t more, struct problem *problem)
{
    return more == 0 || node.bytes + more <= limits.buffered_bytes ||
           PROBLEM(problem, PROBLEM_BUFFERS_FULL,
                   "the proxy holds as many bodies as it may, %zu bytes (--max-buffered-bytes): "
                   "try again later",
                   limits.buffered_bytes);
}

/* Whether the account may hold this much. It always has room for so many whole bodies. */
static bool is_within_share(const struct account *account, size_t bytes, size_t bodies,
                            struct problem *problem)
{
    if (account->confined && bytes > limits.body_bytes + CONFINED_SPARE_BYTES)
        return PROBLEM(problem, PROBLEM_BUFFERS_FULL,
                       "an isolated or revoked agent may hold one body of %zu bytes (--max-body) "
                       "at a time: wait for its other requests to end",
                       limits.body_bytes);
    return bytes <= limits.buffered_bytes / 4 || bytes <= bodies * limits.body_bytes ||
           PROBLEM(problem, PROBLEM_BUFFERS_FULL,
                   "%s may hold a quarter of %zu bytes (--max-buffered-bytes): wait for one to end",
                   account->kind == ACCOUNT_REPLIER || account->kind == ACCOUNT_TOOL
                       ? "one upstream's unfinished replies"
                       : "one agent's open requests",
                   limits.buffered_bytes);
}

/* A team may hold as much as it leaves free, so however many fill up, some is left for the next. A
 * member that holds little is not refused for what the others hold. */
static bool team_has_room(const struct account *account, size_t more, struct problem *problem)
{
    const size_t bytes = account->parent->bytes + more;

    return account->bytes + more <= SMALL_BYTES || bytes <= 4 * limits.body_bytes ||
           bytes + node.bytes + more <= limits.buffered_bytes ||
           PROBLEM(problem, PROBLEM_BUFFERS_FULL,
                   "one run may hold as much of %zu bytes (--max-buffered-bytes) as it leaves "
                   "free: try again later",
                   limits.buffered_bytes);
}

/* Any buffer but a body may be the one that takes its account past the share, so that a request
 * which was let in alone can always be answered. */
static bool take(struct charge *charge, struct account *account, size_t bytes, bool is_body,
                 struct problem *problem)
{
    const size_t more = bytes > charge->bytes ? bytes - charge->bytes : 0;
    const size_t own = charge->account == account ? charge->bytes : 0;

    if (account != &defence && !buffered_fits(more, problem))
        return false;
    if (account != &defence && account != NULL && bytes > own &&
        !(is_within_share(account, account->bytes - own + (is_body ? bytes : 0), is_body ? 1 : 2,
                          problem) &&
          (more == 0 || team_has_room(account, more, problem))))
        return false;
    buffered_hold(charge, account, bytes);
    return true;
}

bool buffered_take(struct charge *charge, struct account *account, size_t bytes,
                   struct problem *problem)
{
    return take(charge, account, bytes, false, problem);
}

bool buffered_take_body(struct charge *charge, struct account *account, size_t bytes,
                        struct problem *problem)
{
    return take(charge, account, bytes, true, problem);
}

void buffered_hold(struct charge *charge, struct account *account, size_t bytes)
{
    const struct charge old = *charge;

    *charge = (struct charge){bytes > 0 ? account_hold(account) : NULL, bytes};
    for (struct account *each = account != NULL ? account : &node; each != NULL;
         each = each->parent)
        each->bytes += bytes;
    for (struct account *each = old.account != NULL ? old.account : &node; each != NULL;
         each = each->parent)
        each->bytes -= old.bytes;
    account_release(old.account);
}

void buffered_release(struct charge *charge)
{
    buffered_hold(charge, NULL, 0);
}

size_t buffered_total(void)
{
    return node.bytes;
}
