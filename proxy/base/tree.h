/* The C library's search trees, kept apart because <search.h> has a `struct entry` of its own.
 * A tree is a pointer that starts as NULL. It holds pointers to items, which start with their key.
 */
#ifndef CORDON_PROXY_BASE_TREE_H
#define CORDON_PROXY_BASE_TREE_H

typedef int tree_order(const void *a, const void *b);

/* The item with this key, or NULL. */
void *tree_find(void *const *tree, const void *key, tree_order *order);
/* The item that now has this key: `item`, or an earlier one. NULL when memory runs out. */
void *tree_add(void **tree, void *item, tree_order *order);
void tree_remove(void **tree, const void *key, tree_order *order);
/* In order. The visitor must not add or remove items. */
void tree_each(void *const *tree, void (*visit)(void *item, void *context), void *context);
/* Frees each item too. */
void tree_free(void **tree);

#endif
