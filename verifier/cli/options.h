/* cordon-verify's command line. */
#ifndef CORDON_VERIFIER_CLI_OPTIONS_H
#define CORDON_VERIFIER_CLI_OPTIONS_H

#include "verifier/evidence/audit.h"
#include "verifier/format/codes.h"
#include "verifier/rules/line_reach.h"

enum status {
    STATUS_ALLOW,
    STATUS_DENY,
    STATUS_NO_VERDICT,
};

/* Starts zeroed. */
struct options {
    struct audit audit; /* What each audit starts from. It has the first path. */
    const char **paths;
    size_t path_count;
    struct key keys[MOST_REQUIREMENTS];
    struct codes codes;
    struct line_reach line; /* Its subject is NULL without --reach. */
    bool has_from_seq;
    bool json;
    const char *key_file; /* These two are for a layer-contract receipt. */
    const char *keyid;
    const char *journal_flag; /* The name of a flag given that is for journals only, if any. */
};

/* False when the program is to end with *status: all that it has to say has been said. */
MUST_USE bool options_read(struct options *options, int argc, char **argv, enum status *status);
void options_free(struct options *options);
/* The first line of a verdict, which with --json is all of it. */
void print_decision(const struct options *options, bool allowed, const char *reason);
/* No verdict if standard output could not be written. */
enum status status_after_output(bool allowed);
/* Reports on standard error. */
enum status no_verdict(const char *subject, const char *cause);
/* A file's name may be a stranger's choice too. */
void print_path(FILE *out, const char *path);

#endif
