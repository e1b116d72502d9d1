/* Checks each server of a client's file as `cordon up` would, and asks it for its tools. */
#ifndef CORDON_PROXY_TEAM_SURVEY_H
#define CORDON_PROXY_TEAM_SURVEY_H

#include "proxy/team/client_file.h"
#include "proxy/team/draft.h"

/* Adds one of the file's tools to the draft, unless a team file could not hold it. Its command is
 * started if `wait_ms` is above 0. What goes wrong is a warning among the file's messages. It puts
 * the file's secrets into this process's environment. */
void survey_tool(struct client_file *file, const cJSON *tool, int wait_ms, struct draft *draft);

#endif
