/* Anyone can have the store asked about a token, or a JWT's signature checked, so those jobs take
 * turns: only a few are before the pool's other jobs at a time. Within a lane the clients'
 * addresses take turns too, so a flood from one holds up little but itself. The work for JWTs has a
 * queue of its own, and only one of the pool's threads, so no other token waits behind it. */
#ifndef CORDON_PROXY_API_LOOKUP_QUEUE_H
#define CORDON_PROXY_API_LOOKUP_QUEUE_H

#include "proxy/http/request.h"
#include "proxy/run/pools.h"

#include <sys/queue.h>

enum lookup_lane {
    LANE_WRITES, /* For a route on which the defence acts. */
    LANE_OTHERS,
    LANE_KNOWN, /* The token has been seen to be the defence's or the admin's. It never waits. */
};

struct queued_lookup {
    struct job job;
    bool is_for_jwt;
    STAILQ_ENTRY(queued_lookup) link;
};

void lookup_queue_add(struct queued_lookup *lookup, enum lookup_lane lane,
                      const struct request *request);
/* The job's `done` calls this. */
void lookup_queue_done(const struct queued_lookup *lookup);

#endif
