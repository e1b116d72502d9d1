/* The team file, cordon.yaml: a run's settings, its intents, and the MCP servers to run on stdio.
 */
#ifndef CORDON_PROXY_TEAM_TEAM_FILE_H
#define CORDON_PROXY_TEAM_TEAM_FILE_H

#include "verifier/base/buf.h"

#include <cjson/cJSON.h>

#define TEAM_FILE_NAME "cordon.yaml"

/* Starts zeroed. Variables are filled in, so any value may be a secret. */
struct team_file {
    struct buf path;
    const char *alias; /* Names the team. */
    cJSON *settings; /* The body for POST /v1/runs. A command's tool has bridge_url() as its url. */
    cJSON *intents;  /* By agent: the body that declares its intent. */
    cJSON *commands; /* By tool: command, args, env and cwd, which is an absolute path. */
    struct buf warnings; /* Lines of the form "FILE:LINE: warning: ...", which hold no secret. */
    size_t run_warnings_len; /* They start with this many bytes that a server would give too. */
};

/* The name of the current folder's team file, or NULL if it has none. */
const char *team_file_find(void);
/* Reads and checks the file, or with NULL that of the current folder. Otherwise `errors` gets lines
 * of the form "FILE:LINE: what is wrong, and the cure". Either way the caller frees `team`. */
MUST_USE bool team_file_read(const char *path, struct team_file *team, struct buf *errors);
/* Reads only the alias, so it needs no other variable to be set. */
MUST_USE bool team_file_read_alias(const char *path, struct buf *alias, struct buf *errors);
void team_file_free(struct team_file *team);

#endif
