/* A question in JSON to a service of the defence: its inspector or its evaluator. */
#ifndef CORDON_PROXY_RELAY_CONSULTATION_H
#define CORDON_PROXY_RELAY_CONSULTATION_H

#include "proxy/run/run.h"

/* Called from the loop. `problem` is NULL unless the proxy itself could not ask. */
typedef void consultation_done(void *owner, const struct problem *problem);

struct consultation_plan {
    struct run *run;
    const struct upstream *upstream;
    /* Takes the service's answer or its failure, before `done` is called. */
    void (*take)(struct run *run, const struct fetch *fetch, void *context);
    void *context;
    consultation_done *done;
    void *owner;
};

/* Takes over the question. False, with a problem and no call, when it cannot begin. */
MUST_USE bool consultation_start(const struct consultation_plan *plan, struct buf *question,
                                 struct problem *problem);

#endif
