/* Rewrites a desktop client's variables, such as ${env:HOME}, as those of a team file. */
#ifndef CORDON_PROXY_TEAM_CLIENT_VARIABLES_H
#define CORDON_PROXY_TEAM_CLIENT_VARIABLES_H

#include "verifier/base/buf.h"

#include <cJSON.h>

/* A value of the client's in the team file's terms. */
struct wording {
    struct buf text;    /* With ${NAME} for each of the client's variables. */
    struct buf literal; /* Without them. */
};

/* Adds text in which nothing is a variable. */
void wording_add_literal(struct wording *out, const char *text, size_t len);
/* Adds a value as the client wrote it. `workspace` is an absolute path. `env`, which may be NULL,
 * has the variables that the server fills in itself. */
void wording_add(struct wording *out, const char *at, const char *workspace, const cJSON *env);
/* Adds the text in capitals, with '_' for what a variable's name cannot hold. */
void client_variable_name(struct buf *out, const char *text, size_t len);

#endif
