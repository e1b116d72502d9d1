/* Work for a call that may be as long as a journal, and is given up when no one waits for it. */
#ifndef CORDON_PROXY_API_LONG_JOB_H
#define CORDON_PROXY_API_LONG_JOB_H

#include "proxy/run/call.h"

/* Submits the job to the pool of exports. It is cancelled if the client leaves, or when a stop's
 * grace ends, and `done` then sees a fault. The job must last as long as the call. */
void long_job_submit(struct call *call, struct job *job);

#endif
