/* The log, its witnesses and a timestamp in words, and what each still leaves to the operator. */
#ifndef CORDON_VERIFIER_EVIDENCE_EXPLAIN_LOG_H
#define CORDON_VERIFIER_EVIDENCE_EXPLAIN_LOG_H

#include "verifier/base/remarks.h"
#include "verifier/evidence/audit.h"

/* For an audit that ended in an allow. */
void explain_vouching(struct remarks *remarks, const struct audit *audit);
/* The report uses these two where it has no audit. */
void explain_no_witness(struct remarks *remarks);
/* `uses` is how many runs have had the id, or 0 if only the log could tell. */
void explain_use(struct remarks *remarks, const char *run_id, uint64_t use, uint64_t uses);
/* These two are for a log that is checked by itself. */
void explain_log_head(struct remarks *remarks, const struct log_head *head);
void explain_run_in_log(struct remarks *remarks, const struct run_in_log *run);

#endif
