/* Tokens travel in headers and never in cookies, so no answer allows a browser's own credentials.
 */
#include "proxy/http/cors.h"

#include "proxy/http/address.h"

#include <string.h>

#define ASKED_METHOD "Access-Control-Request-Method"

static const char *trusted_origin(const struct request *request)
{
    const char *origin = request_header(request, "Origin");

    return origin != NULL && address_trusts(origin) ? origin : NULL;
}

bool cors_is_preflight(const struct request *request)
{
    return strcmp(request->method, "OPTIONS") == 0 && request_header(request, "Origin") != NULL &&
           request_header(request, ASKED_METHOD) != NULL &&
           request_header(request, "Authorization") == NULL;
}

void cors_answer_preflight(struct request *request)
{
    const char *method = request_header(request, ASKED_METHOD);
    const char *headers = request_header(request, "Access-Control-Request-Headers");
    struct problem problem = {0};

    if (trusted_origin(request) == NULL)
        problem_set(&problem, PROBLEM_FORBIDDEN,
                    "pages of this Origin may not call the server: name it in --allow-origin");
    else if (strlen(method) + (headers != NULL ? strlen(headers) : 0) > request->header_room)
        problem_set(&problem, PROBLEM_HEAD_TOO_LARGE, "the preflight names too many headers");
    if (problem.kind != PROBLEM_NONE) {
        request_fail(request, &problem);
        return;
    }
    request_add_header(request, "Access-Control-Allow-Methods", method);
    if (headers != NULL)
        request_add_header(request, "Access-Control-Allow-Headers", headers);
    request_add_header(request, "Access-Control-Max-Age", "600");
    request_reply(request, 204, NULL, NULL);
}

void cors_allow(struct request *request)
{
    const char *origin = trusted_origin(request);

    if (origin == NULL)
        return;
    request_add_header(request, "Access-Control-Allow-Origin", origin);
    request_add_header(request, "Access-Control-Expose-Headers", "*");
}
