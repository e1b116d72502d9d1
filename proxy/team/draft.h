/* The text of a new team file, with comments for the person who is to confirm it. */
#ifndef CORDON_PROXY_TEAM_DRAFT_H
#define CORDON_PROXY_TEAM_DRAFT_H

#include "proxy/team/labels.h"

/* The copy of the schema that stands beside the file, so that an editor needs no network. */
#define DRAFT_SCHEMA_NAME "cordon.schema.json"

/* Starts zeroed. */
struct draft {
    struct buf tools;
    struct labels labels;
};

/* `tool` is one of a client_file's, and `listed` the server's own list of tools, or NULL. */
void draft_add_tool(struct draft *draft, const cJSON *tool, const cJSON *listed);
/* `secrets` has the names of the variables that stand for them, and may be NULL. */
void draft_write(const struct draft *draft, const char *alias, const cJSON *secrets,
                 struct buf *out);
void draft_free(struct draft *draft);

#endif
