/* The patterns of "allow". In one, '*' stands for letters, digits and ._+-, and "**" for anything
 * but white space and ,;@<>. */
#ifndef CORDON_PROXY_FLOW_ALLOW_H
#define CORDON_PROXY_FLOW_ALLOW_H

#include "proxy/base/span.h"

/* Adds a pattern to a buffer of them. False if it is empty or too long. */
MUST_USE bool allow_add(struct buf *patterns, const char *pattern);
bool allow_matches(const struct buf *patterns, struct span value);

#endif
