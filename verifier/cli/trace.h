/* --reach: the blast radius of an agent of the auditor's choice, and the path to each other. */
#ifndef CORDON_VERIFIER_CLI_TRACE_H
#define CORDON_VERIFIER_CLI_TRACE_H

#include "verifier/rules/line_reach.h"
#include "verifier/rules/verdict.h"

void print_trace(const struct line_reach *line);
/* Whom the receipt's subject reached, and where the receipt cannot see. */
void print_receipt(const struct verdict *verdict, const struct tool_users *users);

#endif
