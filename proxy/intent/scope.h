/* A scope, and how far an action lies from it. */
#ifndef CORDON_PROXY_INTENT_SCOPE_H
#define CORDON_PROXY_INTENT_SCOPE_H

#include "proxy/intent/action.h"

enum match {
    MATCH_WITHIN,
    MATCH_BOUNDARY,
    MATCH_OUTSIDE,
};
extern const char *const match_names[];

struct fit {
    enum match match;
    double distance;
};

struct scope_entry {
    char *pattern; /* NULL for one in natural language. */
    enum action_type type;
    const cJSON *constraints;
    const char *description;
};

/* It borrows from the lists that it was read from. */
struct scope {
    struct scope_entry *entries;
    size_t count;
    bool has_descriptions;
    char **excluded;
    size_t excluded_count;
};

/* `exclude` may be NULL. Free *out whatever happens. */
void scope_read(struct input in, const cJSON *entries, const cJSON *exclude, struct scope *out);
void scope_free(struct scope *scope);
bool scope_excludes(const struct scope *scope, const struct action *action);
/* Measures the action by the scope's exclusions and structured entries. `guarded` is true of a
 * restricted resource. */
struct fit scope_fit(const struct scope *scope, const struct action *action, bool guarded);

#endif
