/* Makes the text of a record canonical without parsing it. The emit functions write strings and
 * numbers as RFC 8785 asks, so only the order of the members is left to settle. The text must come
 * from those functions, and a user's value in it from emit_canonical. */
#ifndef CORDON_PROXY_INTENT_ORDER_H
#define CORDON_PROXY_INTENT_ORDER_H

#include "verifier/base/buf.h"

/* Sorts the members of every object in the text. */
void order_members(struct buf *text);
/* Gives a sorted object a member, whose value is a string that needs no escapes. The object is the
 * whole text, or its member `parent` if that is not NULL, and has members already. */
void order_insert(struct buf *text, const char *parent, const char *name, const char *value);

#endif
