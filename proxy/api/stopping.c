#include "proxy/api/stopping.h"

#include "proxy/http/server.h"

#include <string.h>

/* An export would hold up the exit, and a live tail would be ended as soon as it began. */
static bool is_urgent(const struct request *request, const struct route *route, int role)
{
    const char *accept = request_header(request, "Accept");

    return (role == ROLE_DEFENCE || role == ROLE_ADMIN) && route->kind == ROUTE_HOT &&
           (route->roles & ROLE_BIT(ROLE_DEFENCE)) != 0 &&
           (strcmp(request->method, "GET") != 0 || accept == NULL ||
            strcasestr(accept, EVENT_STREAM_MEDIA_TYPE) == NULL);
}

bool stopping_refuses(struct call *call, const struct route *route, int role)
{
    if (!server_is_stopping() || (!server_grace_is_over() && is_urgent(call->request, route, role)))
        return false;
    request_add_header(call->request, UNTOUCHED_HEADER, "true");
    problem_set(&call->problem, PROBLEM_SHUTTING_DOWN, "the proxy is stopping: try again shortly");
    return true;
}
