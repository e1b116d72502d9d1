/* A blast radius in words: a receipt's, and that of an agent of the auditor's choice. */
#ifndef CORDON_VERIFIER_EVIDENCE_TRACE_H
#define CORDON_VERIFIER_EVIDENCE_TRACE_H

#include "verifier/evidence/explain.h"
#include "verifier/rules/line_reach.h"

/* Whom the agent reached, by which path, and where the record cannot see. */
void explain_trace(struct remarks *remarks, const struct line_reach *line);
/* Whom the receipt's subject reached, and where the receipt cannot see. */
void explain_receipt(struct remarks *remarks, const struct allowed *allowed);
/* The operator chooses a receipt's subject and its start. This warns of what the choice hides. */
void explain_receipt_choice(struct remarks *remarks, const struct allowed *allowed);

#endif
