/* An action, its resource, and the patterns that resources are held to. */
#ifndef CORDON_PROXY_INTENT_ACTION_H
#define CORDON_PROXY_INTENT_ACTION_H

#include "proxy/base/input.h"

enum {
    RESOURCE_SIZE = 1024
};

enum action_type {
    ACTION_READ,
    ACTION_WRITE,
    ACTION_EXECUTE,
    ACTION_DELETE,
    ACTION_ADMIN,
    ACTION_SEND,
    ACTION_TYPE_COUNT
};
extern const char *const action_type_names[];

struct action {
    enum action_type type;
    char resource[RESOURCE_SIZE]; /* In normal form. Empty when it has none. */
    const char *written;          /* The resource as it was asked for, or NULL for the same. */
    const cJSON *parameters;      /* Or NULL. */
    struct digest particulars;    /* Of all else that tells it from another, parameters included. */
};

/* Puts a resource or a pattern in normal form. Returns NULL, or else the requirement that the text
 * does not meet. */
MUST_USE const char *resource_normalize(const char *text, char out[RESOURCE_SIZE]);
/* A resource or a pattern from a request, which the caller frees. NULL for none. */
char *resource_read(struct input in, const cJSON *value);
/* Names an agent or a tool, however odd its name, under a scheme. */
void resource_name(const char *scheme, const char *name, char out[RESOURCE_SIZE]);
/* A wildcard passes over a segment's leading dot only with `hidden`, which suits a prohibition. */
bool resource_matches(const char *pattern, const char *resource, bool hidden);
/* How far a resource lies from a pattern, from 0.55 to 0.95. */
double resource_distance(const char *pattern, const char *resource);

/* {"resource", "action_type", "parameters"}. It borrows from the value. */
void action_read(struct input in, const cJSON *value, struct action *out);
void action_emit(struct buf *out, const char *key, const struct action *action);
/* A digest that two actions share only if they are the same. */
struct digest action_identity(const struct action *action);

#endif
