/* The query parameters that every paged list takes. Each sets the call's problem if it is bad. */
#ifndef CORDON_PROXY_API_PAGING_H
#define CORDON_PROXY_API_PAGING_H

#include "proxy/run/call.h"

int64_t paging_limit(struct call *call);
/* -1 if it is absent, which is also where a client's own count of what it has seen starts. */
int64_t paging_after(struct call *call);

#endif
