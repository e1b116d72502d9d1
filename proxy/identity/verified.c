#include "proxy/identity/verified.h"

#include "proxy/base/tree.h"
#include "proxy/identity/issuers.h"

#include <stdlib.h>

enum {
    MOST_IN_GROUP = 4096
};

struct verified {
    struct digest bearer;
    struct digest key;
    struct jwt jwt;
    struct group *group;
    TAILQ_ENTRY(verified) link;
};

static void *tree;
static struct group {
    TAILQ_HEAD(, verified) by_use; /* The one that was used longest ago is first. */
    size_t count;
} groups[VERIFIED_GROUPS];

static void drop(struct verified *entry)
{
    tree_remove(&tree, entry, digest_compare);
    TAILQ_REMOVE(&entry->group->by_use, entry, link);
    entry->group->count--;
    free(entry);
}

const struct jwt *verified_find(const struct digest *bearer)
{
    struct verified *entry = tree_find(&tree, bearer, digest_compare);

    if (entry == NULL)
        return NULL;
    if (!key_set_has(issuers_keys(&entry->jwt.issuer), &entry->key)) {
        drop(entry);
        return NULL;
    }
    TAILQ_REMOVE(&entry->group->by_use, entry, link);
    TAILQ_INSERT_TAIL(&entry->group->by_use, entry, link);
    return &entry->jwt;
}

void verified_add(const struct digest *bearer, const struct jwt *jwt, const struct digest *key,
                  enum verified_group group)
{
    struct group *own = &groups[group];
    struct verified *entry = malloc(sizeof *entry);

    if (entry == NULL)
        return;
    *entry = (struct verified){*bearer, *key, *jwt, .group = own};
    if (tree_add(&tree, entry, digest_compare) != entry) {
        free(entry);
        return;
    }
    if (own->count++ == 0)
        TAILQ_INIT(&own->by_use);
    TAILQ_INSERT_TAIL(&own->by_use, entry, link);
    if (own->count > MOST_IN_GROUP)
        drop(TAILQ_FIRST(&own->by_use));
}

void verified_close(void)
{
    tree_free(&tree);
}
