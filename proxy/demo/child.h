/* Runs the programs that lie beside this one. Each function complains before it fails. */
#ifndef CORDON_PROXY_DEMO_CHILD_H
#define CORDON_PROXY_DEMO_CHILD_H

#include "verifier/base/buf.h"

#include <stdio.h>
#include <sys/types.h>

/* All zeros is no child. */
struct demo_child {
    pid_t pid;
    int output;   /* Its standard output. */
    FILE *errors; /* Its standard error, in a file, so that it never has to wait for a reader. */
};

/*
 * Starts `program` from this executable's folder, or this executable itself when it is NULL.
 * The child is killed if the calling thread ends first, however that comes about.
 */
MUST_USE bool demo_child_start(struct demo_child *child, const char *program,
                               const char *const argv[]);
/* Adds the next line of its output, without the newline. False at the end, or after a long wait. */
bool demo_child_read_line(struct demo_child *child, struct buf *line);
/*
 * Sends `signal_number` unless it is 0, adds all that the child still has to say to `output`,
 * and reaps it. Returns its exit code, or -1 if it was killed.
 */
int demo_child_finish(struct demo_child *child, int signal_number, struct buf *output);

#endif
