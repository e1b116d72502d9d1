/* JSON pointers (RFC 6901) that lead through objects, such as "/tools/files/url". */
#ifndef CORDON_PROXY_BASE_POINTER_H
#define CORDON_PROXY_BASE_POINTER_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

/* Adds a slash and a member's name, escaped. */
void pointer_add(struct buf *pointer, const char *name);
/* The member that a pointer names, and the object that has it. NULL if there is none, or it is
 * null. */
cJSON *pointer_find(const cJSON *root, const char *pointer, cJSON **parent);

#endif
