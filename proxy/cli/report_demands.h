/* The demands of cordon-verify, as flags of `cordon report`. */
#ifndef CORDON_PROXY_CLI_REPORT_DEMANDS_H
#define CORDON_PROXY_CLI_REPORT_DEMANDS_H

#include "proxy/cli/flags.h"
#include "verifier/evidence/demands.h"

/* Starts zeroed. */
struct report_demands {
    struct demands demands;
    struct buf arguments; /* The same flags for a shell. It is empty if there are none. */
    struct buf files;     /* An array of the paths that they name. */
};

/* Its target is a struct report_demands, and the flag's name says which demand it is. */
extern const struct flag_type flag_demand;

/* Adds a flag for a command that is run in another folder, and so needs the file's whole path. */
void add_file_flag(struct buf *out, const char *flag, const char *path);
void report_demands_free(struct report_demands *given);

#endif
