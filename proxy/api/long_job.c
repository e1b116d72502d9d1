#include "proxy/api/long_job.h"

#include "proxy/run/pools.h"

static void cancel(struct request *request)
{
    const struct call *call = request->owner;

    atomic_store(&call->long_job->cancelled, true);
}

void long_job_submit(struct call *call, struct job *job)
{
    call->long_job = job;
    request_wait(call->request, cancel, true);
    pools_submit(POOL_EXPORTS, job);
}
