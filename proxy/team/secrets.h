/* Guesses which values of a client's file are secrets. In doubt a value is one. In each text, what
 * stands for a variable has been taken out. */
#ifndef CORDON_PROXY_TEAM_SECRETS_H
#define CORDON_PROXY_TEAM_SECRETS_H

#include "verifier/base/base.h"

/* Whether the name of a variable, a header or a flag suggests one. */
bool secret_is_named(const char *name, size_t len);
/* Whether an argument or a URL holds one: as a URL's user, after such a name, or looking random. */
bool secret_is_in(const char *text);
/* Whether a variable's value is plainly none: a path, a bare URL, a small number or a short word.
 */
bool secret_is_ruled_out(const char *name, const char *text);
/* The length of the "Bearer " or the like that the text starts with, or 0. */
size_t secret_scheme_length(const char *text);

#endif
