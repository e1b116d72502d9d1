/* What an allow means, for a person. */
#ifndef CORDON_VERIFIER_CLI_EXPLAIN_H
#define CORDON_VERIFIER_CLI_EXPLAIN_H

#include "verifier/evidence/audit.h"
#include "verifier/rules/history.h"

void explain(const struct audit *audit, const struct history *history);

#endif
