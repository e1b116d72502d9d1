/* Which commands `cordon up` is running. It keeps their digests in the data folder meanwhile. */
#ifndef CORDON_PROXY_BRIDGE_RUNNING_H
#define CORDON_PROXY_BRIDGE_RUNNING_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

#define RUNNING_COMMANDS_FILE "commands.json"

enum running_state {
    RUNNING_UNKNOWN, /* The folder has no such file: it is not that of a running `cordon up`. */
    RUNNING_SAME,
    RUNNING_CHANGED, /* The tool runs with another command, args, env or cwd. */
    RUNNING_ABSENT,  /* The tool was no command when `cordon up` started. */
};

/* Adds the text of that file for a team file's `commands`. */
void running_emit(const cJSON *commands, struct buf *out);
/* Compares one member of a team file's `commands`, which has its tool's name, with what runs. */
enum running_state running_compare(const char *data_folder, const cJSON *command);

#endif
