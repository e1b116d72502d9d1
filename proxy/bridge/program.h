/* A command of the team file, in the form that execve takes. */
#ifndef CORDON_PROXY_BRIDGE_PROGRAM_H
#define CORDON_PROXY_BRIDGE_PROGRAM_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

/* Starts zeroed. It borrows from the command that it was read from. */
struct program {
    const char *tool;
    const char *cwd;
    const cJSON *env;
    char **arguments; /* The first is the file to run. */
    char **variables;
};

/* Returns a copy of the command in which "command" is the absolute path of a file that can be run.
 * A bare name is looked up on this process's PATH. NULL with one sentence in `error`. */
MUST_USE cJSON *program_resolve(const cJSON *command, struct buf *error);
/* Reads a resolved command. False when memory runs out. Free *out whatever happens. */
MUST_USE bool program_read(const cJSON *command, struct program *out);
void program_free(struct program *program);

/* Adds text that the program wrote, fit for a log or a terminal: control characters are escaped,
 * and each value of its environment that could be a secret is replaced by ${NAME}. */
void program_quote(const struct program *program, const char *text, size_t len, struct buf *out);

#endif
