/* cordon-verify on a layer-contract receipt. */
#ifndef CORDON_VERIFIER_CLI_LAYER_H
#define CORDON_VERIFIER_CLI_LAYER_H

#include "verifier/cli/options.h"

/* For a command line with --key-file or --keyid. Prints the verdict, or why there is none. */
enum status layer_verify(const struct options *options);

#endif
