/* What an allow means, for a person. */
#ifndef CORDON_VERIFIER_CLI_EXPLAIN_H
#define CORDON_VERIFIER_CLI_EXPLAIN_H

#include "verifier/evidence/audit.h"
#include "verifier/rules/blind_spots.h"
#include "verifier/rules/history.h"

/* An audit, and what was noted along the way. */
struct reading {
    struct audit audit;
    struct history history;
    struct tool_users users;
};

/* `next` is that of the run's successor, or NULL if none was named. */
void explain(const struct reading *reading, const struct reading *next);

#endif
