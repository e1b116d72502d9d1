/* From a request's head to its run: the route, the token, and where the run is. No body is read,
 * and no run is loaded, for a caller who has no right to the route. */
#ifndef CORDON_PROXY_API_DISPATCH_H
#define CORDON_PROXY_API_DISPATCH_H

#include "proxy/http/request.h"

void dispatch_set_admin_token(const char *text);
void dispatch(struct request *request);

#endif
