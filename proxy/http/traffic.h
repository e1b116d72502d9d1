/* Requests as an operator sees them: counted, and at debug level logged. */
#ifndef CORDON_PROXY_HTTP_TRAFFIC_H
#define CORDON_PROXY_HTTP_TRAFFIC_H

#include "journal/histogram.h"
#include "proxy/http/request.h"

enum {
    TRAFFIC_ROUTES = 128, /* Well above the rows of the route table. */
    TRAFFIC_CODES = PROBLEM_KIND_COUNT + RULE_COUNT,
    TRAFFIC_STATUSES = 600,
    TRAFFIC_UNANSWERED = 0,   /* In place of a status: the client left first. */
    TRAFFIC_UNREGISTERED = 1, /* An upstream may make up any status, so those share a count. */
};

struct route_traffic {
    uint64_t by_status[TRAFFIC_STATUSES];
    struct histogram durations; /* Less streams, which last as long as they are wanted. */
};

/* Ended requests. Each list of names ends in NULL, and numbers the counts that follow it. */
struct traffic {
    const char *routes[TRAFFIC_ROUTES + 1];
    struct route_traffic by_route[TRAFFIC_ROUTES];
    const char *codes[TRAFFIC_CODES + 1];
    uint64_t by_code[TRAFFIC_CODES];
    size_t open;
    size_t streams; /* Among those open. */
};

const struct traffic *traffic_so_far(void);

/* For proxy/http. A request begins when its head has arrived, and ends before it is released. */
void traffic_open(void);
void traffic_begin(struct request *request);
void traffic_stream(struct request *request);
void traffic_end(const struct request *request);

#endif
