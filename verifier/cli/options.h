/* cordon-verify's command line. */
#ifndef CORDON_VERIFIER_CLI_OPTIONS_H
#define CORDON_VERIFIER_CLI_OPTIONS_H

#include "verifier/cli/output.h"
#include "verifier/evidence/audit.h"
#include "verifier/format/codes.h"
#include "verifier/rules/line_reach.h"

/* Starts zeroed. */
struct options {
    struct audit audit; /* What each audit starts from. It has the first path. */
    const char **paths;
    size_t path_count;
    struct key keys[MOST_REQUIREMENTS];
    struct demands demands;
    struct codes codes;
    struct line_reach line; /* Its subject is NULL without --reach. */
    bool has_from_seq;
    bool json; /* Only the decision and the reason are wanted. */
    bool json_full;
    const char *key_file; /* These two are for a layer-contract receipt. */
    const char *keyid;
    const char *journal_flag; /* The name of a flag given that is for journals only, if any. */
    const char *export_flag;  /* That of one that means nothing for a log by itself. */
};

/* False when the program is to end with *status: all that it has to say has been said. */
MUST_USE bool options_read(struct options *options, int argc, char **argv, enum status *status);
void options_free(struct options *options);

#endif
