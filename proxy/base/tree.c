#include "proxy/base/tree.h"

#include <search.h>
#include <stdlib.h>

struct visitor {
    void (*visit)(void *item, void *context);
    void *context;
};

static void *item_of(const void *node)
{
    return node != NULL ? *(void *const *)node : NULL;
}

void *tree_find(void *const *tree, const void *key, tree_order *order)
{
    return item_of(tfind(key, tree, order));
}

void *tree_add(void **tree, void *item, tree_order *order)
{
    return item_of(tsearch(item, tree, order));
}

void tree_remove(void **tree, const void *key, tree_order *order)
{
    tdelete(key, tree, order);
}

static void visit_node(const void *node, VISIT when, void *context)
{
    const struct visitor *visitor = context;

    if (when == postorder || when == leaf)
        visitor->visit(item_of(node), visitor->context);
}

void tree_each(void *const *tree, void (*visit)(void *item, void *context), void *context)
{
    twalk_r(*tree, visit_node, &(struct visitor){visit, context});
}

void tree_free(void **tree)
{
    tdestroy(*tree, free);
    *tree = NULL;
}
