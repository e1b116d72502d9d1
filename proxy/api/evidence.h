/* What the routes of an export's files share. */
#ifndef CORDON_PROXY_API_EVIDENCE_H
#define CORDON_PROXY_API_EVIDENCE_H

#include "proxy/run/call.h"

/* The parameter `entries`, or EXPORT_DEFAULT. Sets the call's problem if it is bad. */
int64_t export_entries(struct call *call);

#endif
