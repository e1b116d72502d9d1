/* What an allow means, for a person. cordon-verify prints it, and the report shows its warnings. */
#ifndef CORDON_VERIFIER_EVIDENCE_EXPLAIN_H
#define CORDON_VERIFIER_EVIDENCE_EXPLAIN_H

#include "verifier/base/remarks.h"
#include "verifier/evidence/audit.h"
#include "verifier/rules/blind_spots.h"
#include "verifier/rules/history.h"

/* A record that passed, and what was noted along the way. It owns nothing. */
struct allowed {
    const struct verdict *verdict;
    const struct history *history;
    const struct tool_users *users;
    const struct audit *audit;   /* NULL if the record was judged by the rules alone. */
    const struct node *manifest; /* Optional. */
    const char *successor;       /* The run that this one was rolled over into, if that is known. */
};

void explain(struct remarks *remarks, const struct allowed *allowed);

#endif
