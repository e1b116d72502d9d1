/* A JSON value as the scanner leaves it: a flat array of nodes, in the order of the text. */
#ifndef CORDON_VERIFIER_BASE_NODE_H
#define CORDON_VERIFIER_BASE_NODE_H

#include "verifier/base/base.h"

#include <string.h>

enum node_type {
    NODE_NULL,
    NODE_FALSE,
    NODE_TRUE,
    NODE_INTEGER,
    NODE_OTHER_NUMBER, /* Its text is as written; empty for NaN and Infinity. */
    NODE_STRING,
    NODE_ARRAY,  /* Its items follow it. */
    NODE_OBJECT, /* Its keys and values follow it, in turn. */
};

struct node {
    enum node_type type;
    uint32_t len; /* Bytes, items or members. */
    union {
        const char *text; /* Unescaped, and with no NUL at its end. */
        int64_t integer;
        size_t span; /* Of an array or object: its nodes, counting this one. */
    };
};

/* The node after this value and all that it holds. */
static inline const struct node *node_next(const struct node *node)
{
    return node + (node->type >= NODE_ARRAY ? node->span : 1);
}

/* Byte order of two strings. */
static inline int node_compare(const struct node *a, const struct node *b)
{
    uint32_t shared = a->len < b->len ? a->len : b->len;

    /* Keys mostly differ within a byte or two, sooner than a call of memcmp would begin. */
    for (uint32_t i = 0; i < shared; i++) {
        if (a->text[i] != b->text[i])
            return (uint8_t)a->text[i] - (uint8_t)b->text[i];
    }
    return (a->len > b->len) - (a->len < b->len);
}

/* For names and words, which are compared sooner than a call of memcmp would begin. Each memcmp
 * here has a fixed length, and so becomes one instruction. */
static inline bool bytes_equal(const char *a, const char *b, size_t len)
{
    for (; len > 8; a += 4, b += 4, len -= 4) {
        if (memcmp(a, b, 4) != 0)
            return false;
    }
    if (len >= 4)
        return memcmp(a, b, 4) == 0 && memcmp(a + len - 4, b + len - 4, 4) == 0;
    return len == 0 || (a[0] == b[0] && a[len / 2] == b[len / 2] && a[len - 1] == b[len - 1]);
}

/* True when the node is exactly this string. */
bool node_is(const struct node *node, const char *text);
/* True when the node, which may be NULL, is an array that has this string. */
bool node_lists(const struct node *array, const char *text);
/* The value of the last member with this name. NULL when there is none, or this is no object. */
const struct node *node_member(const struct node *object, const char *name);

#endif
