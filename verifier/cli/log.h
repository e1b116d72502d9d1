/* cordon-verify on a log.txt: its verdict, and every run that it tells of. */
#ifndef CORDON_VERIFIER_CLI_LOG_H
#define CORDON_VERIFIER_CLI_LOG_H

#include "verifier/cli/options.h"

enum status log_verify(const struct options *options);

#endif
