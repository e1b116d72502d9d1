#include "proxy/api/guests.h"

#include "proxy/api/routes.h"
#include "proxy/base/tree.h"

#include <stdlib.h>
#include <string.h>

enum {
    FRESH_MS = 500,
    SWEEP_MS = 5000,
};

static void sweep(struct timer *timer);

static struct {
    void *tree;
    LIST_HEAD(, guest) all;
    struct timer timer;
} guests = {.timer.fire = sweep};

static void sweep(struct timer *timer)
{
    for (struct guest *guest = LIST_FIRST(&guests.all), *next; guest != NULL; guest = next) {
        next = LIST_NEXT(guest, link);
        if (guest->holders == 0 && guest->expires <= loop_now()) {
            tree_remove(&guests.tree, guest, digest_compare);
            LIST_REMOVE(guest, link);
            free(guest);
        }
    }
    if (!LIST_EMPTY(&guests.all))
        timer_start(timer, SWEEP_MS);
}

static struct digest key_of(const char *name, const struct digest *bearer)
{
    const struct digest both[] = {digest_of(name, strlen(name)), *bearer};

    return digest_of(both, sizeof both);
}

struct guest *guests_find(const char *name, const struct digest *bearer, unsigned roles)
{
    struct digest key;
    struct guest *guest;

    if (guests.tree == NULL)
        return NULL;
    key = key_of(name, bearer);
    guest = tree_find(&guests.tree, &key, digest_compare);
    if (guest == NULL || guest->expires <= loop_now() || (roles & ROLE_BIT(guest->token.role)) == 0)
        return NULL;
    guest->holders++;
    return guest;
}

struct guest *guests_note(const char *name, const struct digest *bearer, enum role role,
                          int64_t owner)
{
    struct guest *fresh = calloc(1, sizeof *fresh), *guest;

    if (fresh == NULL)
        return NULL;
    fresh->token.digest = key_of(name, bearer);
    if ((guest = tree_add(&guests.tree, fresh, digest_compare)) == fresh)
        LIST_INSERT_HEAD(&guests.all, fresh, link);
    else
        free(fresh);
    if (guest == NULL)
        return NULL;
    guest->token.role = role;
    guest->owner = owner;
    guest->expires = loop_now() + FRESH_MS;
    guest->holders++;
    if (!guests.timer.running)
        timer_start(&guests.timer, SWEEP_MS);
    return guest;
}

void guests_release(struct guest *guest, bool outdated)
{
    guest->holders--;
    if (outdated)
        guest->expires = 0;
}
