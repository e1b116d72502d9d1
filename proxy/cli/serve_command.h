/* The flags that `cordon serve` and `cordon up` share. */
#ifndef CORDON_PROXY_CLI_SERVE_COMMAND_H
#define CORDON_PROXY_CLI_SERVE_COMMAND_H

#include "proxy/cli/command.h"
#include "proxy/cli/serve.h"

extern const struct serve_options *const serve_options;
/* Those of the bridge, and then serve's. */
extern const struct flag up_flags[];

/* Reports flags that do not go together. Returns the exit code. */
int serve_check_flags(const struct command *command);

#endif
