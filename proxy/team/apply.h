/* Makes a server's team match a team file, through the public API. The server works out what has to
 * change, in the same turn as it changes it, so nothing that a defence has done can be undone. */
#ifndef CORDON_PROXY_TEAM_APPLY_H
#define CORDON_PROXY_TEAM_APPLY_H

#include "proxy/remote/remote.h"
#include "proxy/team/team_file.h"

struct apply_request {
    const struct remote *remote; /* With the admin token. */
    const struct team_file *team;
    const char *data; /* The folder in which new tokens are saved. */
    bool dry_run;
    /* Optional. It is shown the plan, if that changes anything, and returns whether to go ahead. */
    bool (*confirm)(const cJSON *plan);
};

enum apply_outcome {
    APPLY_DONE,
    APPLY_DECLINED,
    APPLY_SEALED, /* The team has been sealed, so nothing was done. */
    APPLY_FAILED,
};

/* Starts zeroed, and is freed whatever happens. */
struct apply_result {
    /* After APPLY_DONE: what was done, or would be. It has the members "alias", "runId", "action",
     * "dryRun", "changes", "kept" and "warnings", and holds no token and no setting's value. */
    cJSON *report;
    struct remote_answer answer; /* The server's last. */
    struct buf error; /* After APPLY_SEALED or APPLY_FAILED: why, and the cure, with no newline. */
};

/* Makes the team if its alias is unknown. It blocks, and prints nothing. */
MUST_USE enum apply_outcome team_apply(const struct apply_request *request,
                                       struct apply_result *result);
void apply_result_free(struct apply_result *result);

/* Adds a plan or a report as lines for a person. */
void apply_describe(const cJSON *report, struct buf *out);

#endif
