/* Reads the list of MCP servers that a desktop client keeps, as the tools of a team file. */
#ifndef CORDON_PROXY_TEAM_CLIENT_FILE_H
#define CORDON_PROXY_TEAM_CLIENT_FILE_H

#include "proxy/team/document.h"

/* The names that `init` gives the team's members, which no tool may take. */
#define FIRST_PRINCIPAL "user"
#define FIRST_AGENT "assistant"
#define PLAIN_NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-"

/* Starts zeroed. */
struct client_file {
    struct document document; /* Each tool has the place of its server in it. */
    cJSON *tools;             /* As a team file writes them, with ${NAME} for each secret. */
    cJSON *secrets;           /* The value of each such variable, by name. */

    /* The rest is the reader's own. */
    struct buf workspace;
};

/* The team file is for the current folder. `messages` gets errors, and warnings of what was left
 * out or changed. Either way the caller frees `file`. */
MUST_USE bool client_file_read(const char *path, struct client_file *file, struct buf *messages);
void client_file_free(struct client_file *file);

/* Adds up to 64 of the text's PLAIN_NAME_CHARACTERS, with a '-' for others between them. */
void client_file_plain_name(struct buf *out, const char *text, const char *otherwise);

#endif
