/* Changing and comparing parsed JSON. Running out of memory becomes the problem. */
#ifndef CORDON_PROXY_BASE_EDIT_H
#define CORDON_PROXY_BASE_EDIT_H

#include "proxy/base/input.h"

/* As input_get, for a caller that changes the member. */
cJSON *edit_get(const cJSON *object, const char *name);
void edit_remove(cJSON *object, const char *name);
/* Each takes over a value, which is NULL if memory ran out, and returns it, or NULL. edit_add is
 * for a name that the object lacks, or with a NULL name for a list. */
cJSON *edit_add(cJSON *to, const char *name, cJSON *value, struct problem *problem);
cJSON *edit_set(cJSON *object, const char *name, cJSON *value, struct problem *problem);
/* Sets a copy of the value, or with NULL removes the member. */
void edit_copy(cJSON *object, const char *name, const cJSON *value, struct problem *problem);
/* The same for a text. */
void edit_text(cJSON *object, const char *name, const char *text, struct problem *problem);

/* Whether they differ in nothing but the order of members. NULL equals only itself. */
bool edit_equal(const cJSON *a, const cJSON *b);
/* NULL in place of an object with no members. */
const cJSON *edit_unless_empty(const cJSON *value);

#endif
