/* cordon-verify's command line. */
#ifndef CORDON_VERIFIER_CLI_OPTIONS_H
#define CORDON_VERIFIER_CLI_OPTIONS_H

#include "verifier/audit.h"
#include "verifier/cli/codes.h"

enum status {
    STATUS_ALLOW,
    STATUS_DENY,
    STATUS_NO_VERDICT,
};

/* Starts zeroed. */
struct options {
    struct audit audit;
    struct key keys[MOST_DEMANDS];
    struct codes codes;
    bool json;
};

/* False when the program is to end with *status: all that it has to say has been said. */
MUST_USE bool options_read(struct options *options, int argc, char **argv, enum status *status);
void options_free(struct options *options);
/* Reports on standard error. */
enum status no_verdict(const char *subject, const char *cause);
/* A file's name may be a stranger's choice too. */
void print_path(FILE *out, const char *path);

#endif
