/* GET /metrics, in the text format 0.0.4 of Prometheus. */
#ifndef CORDON_PROXY_API_METRICS_H
#define CORDON_PROXY_API_METRICS_H

#include "proxy/api/routes.h"

/* `token` opens this route and no other. It is empty for none. */
void metrics_start(const char *token);
bool metrics_token_opens(const struct route *route, const struct digest *bearer);

call_step show_metrics;

#endif
