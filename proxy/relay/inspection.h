/* Showing an attempt to the run's inspector, whose answer or failure ends or begins its outage. */
#ifndef CORDON_PROXY_RELAY_INSPECTION_H
#define CORDON_PROXY_RELAY_INSPECTION_H

#include "proxy/gate/gate.h"
#include "proxy/relay/consultation.h"

/* What goes to the receiver besides the body. Any of it may be NULL. */
struct wrapping {
    const char *method;
    const char *path;
    const char *query;
    const struct buf *headers; /* As in proxy/http/headers.h. */
};

/* With no wrapping it is only a probe. False, with a problem and no call, when it cannot begin. */
MUST_USE bool inspection_start(struct run *run, const struct attempt *attempt,
                               const struct wrapping *wrapping, consultation_done *done,
                               void *owner, struct problem *problem);

#endif
