/* The rule by which an isolated agent is admitted again, and the evidence that it weighs. */
#ifndef CORDON_PROXY_RUN_RESTORATION_H
#define CORDON_PROXY_RUN_RESTORATION_H

#include "proxy/run/run.h"

/* An entry that a restoration may cite. A seq of 0 means that there is none. */
struct citation {
    int64_t seq;
    struct digest digest;
};

/* An agent's latest restart, the latest external assessment since that, and any admission since. */
struct restoration_evidence {
    struct citation restart;
    struct citation assessment;
    int64_t score;
    int64_t admitted_at; /* The seq of the admission, or 0. */
};

const struct restoration_evidence *restoration_evidence_of(const struct run *run, uint32_t agent);
/* An agent is admitted when its score is below this. */
int64_t restoration_threshold(const struct run *run);
/* Writes the document behind a restoration's ruleDigest. */
void restoration_write_rule(const struct run *run, struct buf *out);

#endif
