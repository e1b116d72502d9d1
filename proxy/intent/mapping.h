/* A tool server's "actions": how a relayed call becomes an action. */
#ifndef CORDON_PROXY_INTENT_MAPPING_H
#define CORDON_PROXY_INTENT_MAPPING_H

#include "proxy/base/span.h"
#include "proxy/intent/action.h"

/* An action, with the memory behind it. */
struct mapped {
    struct action action;
    struct buf written;
    cJSON *parameters;
};

/* Checks the setting, which may be NULL, and returns a copy for the caller to delete. */
cJSON *mapping_read(struct input in, const cJSON *actions);
/* The member of a table whose key is this name, or else the longest pattern that fits it, or NULL.
 */
const cJSON *mapping_row(const cJSON *table, const char *name);
/* The action of executing `tool`, which is told from others by its arguments but has no parameters.
 * That is all that an approval needs. NULL with a problem. */
struct mapped *mapping_identify(const char *tool, struct span arguments, struct problem *problem);
/* The action of a call by this name, whose arguments are an object or absent. With no row for the
 * name, it executes `tool`. NULL with a problem. */
struct mapped *mapping_apply(const cJSON *actions, const char *tool, const char *name,
                             struct span arguments, struct problem *problem);
void mapped_free(struct mapped *mapped); /* Accepts NULL. */

#endif
