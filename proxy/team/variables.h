/* ${NAME} and ${NAME:-default} in a value, with $${ for a literal ${. */
#ifndef CORDON_PROXY_TEAM_VARIABLES_H
#define CORDON_PROXY_TEAM_VARIABLES_H

#include "proxy/team/document.h"

#define VARIABLE_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789"

/* The length of the variable's name that the text starts with, or 0. */
size_t variable_name_length(const char *text);
/* Fills in a string value from the environment, and hides the result from messages. What a variable
 * holds is not searched again. False with an error. */
MUST_USE bool variables_fill(struct document *document, cJSON *value);
/* Undoes the escapes in a member's name, where a variable is an error. */
void variables_check_name(struct document *document, cJSON *member);
/* Adds text so that it stands for itself. */
void variables_escape(struct buf *out, const char *text, size_t len);

#endif
