/* Anyone can have the store asked about a token, so those questions take turns: only a few are
 * before the pool's other jobs at a time. */
#ifndef CORDON_PROXY_API_LOOKUP_QUEUE_H
#define CORDON_PROXY_API_LOOKUP_QUEUE_H

#include "proxy/run/pools.h"

#include <sys/queue.h>

enum lookup_lane {
    LANE_WRITES, /* For a route on which the defence acts. */
    LANE_OTHERS,
    LANE_KNOWN, /* The token has been seen to be the defence's or the admin's. It never waits. */
};

struct queued_lookup {
    struct job job;
    STAILQ_ENTRY(queued_lookup) link;
};

void lookup_queue_add(struct queued_lookup *lookup, enum lookup_lane lane);
/* The job's `done` calls this. */
void lookup_queue_done(void);

#endif
