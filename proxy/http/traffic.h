/* Requests as an operator sees them: counted, and at debug level logged. */
#ifndef CORDON_PROXY_HTTP_TRAFFIC_H
#define CORDON_PROXY_HTTP_TRAFFIC_H

#include "proxy/http/request.h"

enum {
    TRAFFIC_STATUSES = 600
};

struct traffic {
    /* Ended requests by status. An upstream may make up any, so unregistered ones share a count. */
    uint64_t by_status[TRAFFIC_STATUSES];
    uint64_t unregistered;
    uint64_t unanswered; /* The client left first. */
    size_t open;
    size_t streams; /* Among those open. */
};

const struct traffic *traffic_so_far(void);

/* For proxy/http. A request begins when its head has arrived, and ends before it is released. */
void traffic_begin(struct request *request);
void traffic_stream(struct request *request);
void traffic_end(const struct request *request);

#endif
