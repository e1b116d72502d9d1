/* How a call that breaks the flow rule is put to a person, and the list of such calls. */
#ifndef CORDON_PROXY_FLOW_VIOLATIONS_H
#define CORDON_PROXY_FLOW_VIOLATIONS_H

#include "proxy/flow/reading.h"

struct violation {
    uint32_t agent;
    const char *tool;
    const struct call_reading *reading;
};

/* Returns the new hold's id. */
int64_t violation_hold(struct run *run, const struct violation *violation);
/* Lists a call that was refused or only observed, by the seq of its entry. */
void violation_record(struct run *run, const struct violation *violation, int64_t seq, bool passed);

#endif
