/* The tools of a team file that name a command. The API never sees these members. */
#ifndef CORDON_PROXY_TEAM_COMMAND_TOOLS_H
#define CORDON_PROXY_TEAM_COMMAND_TOOLS_H

#include "proxy/base/input.h"

/* Moves each tool's command, args, env and cwd to `commands`, and gives the tool the bridge's URL.
 * Each command then has all four. Paths become absolute, from the absolute path `folder`. */
void command_tools_take(struct input in, cJSON *tools, const char *folder, cJSON *commands);
/* Why this machine could not start such a command, with the cure, or NULL if it looks fine. */
const char *command_tools_doubt(const cJSON *command);

#endif
