/* A JSON value as the scanner leaves it: a flat array of nodes, in the order of the text. */
#ifndef CORDON_VERIFIER_BASE_NODE_H
#define CORDON_VERIFIER_BASE_NODE_H

#include "verifier/base/base.h"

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

/* True when the node is exactly this string. */
bool node_is(const struct node *node, const char *text);
/* The value of the last member with this name. NULL when there is none, or this is no object. */
const struct node *node_member(const struct node *object, const char *name);

#endif
