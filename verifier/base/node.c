#include "verifier/base/node.h"

#include <string.h>

bool node_is(const struct node *node, const char *text)
{
    return node->type == NODE_STRING && node->len == strlen(text) &&
           memcmp(node->text, text, node->len) == 0;
}

const struct node *node_member(const struct node *object, const char *name)
{
    const struct node *found = NULL;
    const struct node *key = object + 1;
    size_t len = strlen(name);

    for (uint32_t i = 0; object->type == NODE_OBJECT && i < object->len; i++) {
        if (key->len == len && bytes_equal(key->text, name, len))
            found = key + 1;
        key = node_next(key + 1);
    }
    return found;
}

bool node_lists(const struct node *array, const char *text)
{
    if (array == NULL || array->type != NODE_ARRAY)
        return false;
    for (const struct node *item = array + 1; item < node_next(array); item = node_next(item)) {
        if (node_is(item, text))
            return true;
    }
    return false;
}
